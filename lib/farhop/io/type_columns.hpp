// Columns that are named after a node type, as userId or user is after "user" or "users".
#pragma once

#include <optional>
#include <span>
#include <string>

#include "farhop/io/text_table.hpp"

namespace farhop::io {

// The one such column. Names that end in "id" go first. None for an empty `type`.
std::optional<std::size_t> column_of_type(const Fields& names, const std::string& type);
// The column that has a type's ids unless the user says otherwise: one such as userId, or else one
// such as node_id, or else one such as user.
std::optional<std::size_t> usual_id_column(const Fields& names, const std::string& type);

// For a column that was guessed to have the ids of `type`. The ids of different types overlap, so
// this refuses one that is named after another of `all_types`. The message ends with `cure`.
void check_guessed_column(const Path& table, const std::string& column, const std::string& type,
                          std::span<const std::string> all_types, std::string_view cure);

}  // namespace farhop::io
