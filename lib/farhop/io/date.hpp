// Dates as Unix seconds. A date without a zone is in UTC, and fractions of a second are dropped.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace farhop::io {

// Without a `format`, ISO 8601: "2021-01-05", "2021-01-05 10:30", "2021-01-05T10:30:00.25+01:00".
// A `format` is a pattern of strptime, in which %f stands for the digits of a fraction.
std::optional<std::int64_t> parse_date(std::string_view field, const std::string& format = {});
// Refuses a pattern that can't give a date. It is the value of --date-format.
void check_date_format(const std::string& format);
// Whether it is spelled as dates are, in any order of day and month: "9/5/2019", "5 Jan 2021".
bool looks_like_date(std::string_view field);
// Why parse_date gave nothing, and on a second line the cure.
std::string why_no_date(std::string_view field, const std::string& format);

// A unit of NumPy's datetime64, as a number of months or a fraction of seconds.
struct DateUnit {
  std::string_view name;
  std::int64_t months = 0;
  std::int64_t seconds = 1;
  std::int64_t divisor = 1;

  // Nothing for NaT, and for a date out of range.
  std::optional<std::int64_t> to_seconds(std::int64_t ticks) const;
};
// Null unless it is such as "ns" or "D".
const DateUnit* date_unit_named(std::string_view name);

}  // namespace farhop::io
