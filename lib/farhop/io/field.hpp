// What one field of a text table says.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace farhop::io {

std::optional<double> parse_number(std::string_view field);
// A tensor's value: a number, also with a decimal comma; true or false; or NaN for a missing one.
std::optional<double> parse_value(std::string_view field);
bool is_number(std::string_view field);
// An integer id, or one that was saved as a float without loss: "7", "7.0", "7.000e+00", "1e+05".
std::optional<std::int64_t> parse_whole_id(std::string_view field);
// Whether it is an integer too large for a float, or for the digits shown: "1.23457E+11".
bool is_rounded_id(std::string_view field);
// Whether it is what pandas, R or a spreadsheet writes in place of a number: "NaN", "#N/A".
bool is_missing_number(std::string_view field);
bool is_utf8(std::string_view field);

// A column's name in lower case, with letters and digits only: "Source ID" is "sourceid".
std::string plain_name(std::string_view field);
// The field in quotes, shortened and made safe to print.
std::string shown(std::string_view field);

}  // namespace farhop::io
