// A time for each seed, as users save them: an array, a number or a date a line, or a column of a
// table.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "farhop/io/file.hpp"
#include "farhop/io/text_table.hpp"

namespace farhop::io {

using Number = std::variant<std::int64_t, double>;

struct GivenTime {
  Number value;  // for a date, its Unix seconds
  bool is_date = false;
};

// A date in `date_format` or ISO 8601, or a number, which is an integer if it is written as one.
// NaN is no time.
std::optional<GivenTime> parse_time(std::string_view field, const std::string& date_format);
// For a field that isn't one: the cause and the cure.
std::string why_no_time(std::string_view field, const std::string& date_format);

// The column with a usual name for times, such as timestamp.
std::optional<std::size_t> named_time_column(const Fields& header);

// Times go to the seeds by position. So a table with other columns, which may list nodes in another
// order, is refused unless it is the file of the seeds themselves or `path` is FILE:COLUMN.
void read_time_list(const Path& path, const Path& seeds, const std::string& date_format,
                    const std::function<void(GivenTime)>& sink);

}  // namespace farhop::io
