// A time for each seed, as users save them: an array, a number a line, or a column of a table.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <variant>

#include "farhop/io/file.hpp"

namespace farhop::io {

using Number = std::variant<std::int64_t, double>;

// An integer if it is written as one. NaN is no time.
std::optional<Number> parse_time(std::string_view field);

// Times go to the seeds by position. So a table with other columns, which may list nodes in another
// order, is refused unless it is the file of the seeds themselves or `path` is FILE:COLUMN.
void read_time_list(const Path& path, const Path& seeds, const std::function<void(Number)>& sink);

}  // namespace farhop::io
