// Finding a table's columns by what users call them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "farhop/io/text_table.hpp"

namespace farhop::io {

// The column of that name, exactly or else in any letter case and punctuation.
std::optional<std::size_t> column_called(const Fields& header, const std::string& name);
// The column that the user gave by name or by number from 1. A refusal ends with `cure`.
std::size_t given_column(const TextTable& table, const std::string& given, std::string_view cure);
// The same for a list, such as "age,height" or "2-10,12".
std::vector<std::size_t> given_columns(const TextTable& table, const std::string& given);
// The column with a usual name for nodes, such as node_id.
std::optional<std::size_t> named_id_column(const Fields& header);
// Whether the name, such as "index", is as likely to head row numbers as ids.
bool may_number_rows(const std::string& name);
// Its name, or its number from 1.
std::string column_label(const TextTable& table, std::size_t column);

}  // namespace farhop::io
