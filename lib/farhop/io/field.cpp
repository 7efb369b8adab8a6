#include "farhop/io/field.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/locale/utf.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::io {
namespace {

constexpr std::size_t kLongestShown = 60;
constexpr std::array<std::string_view, 16> kMissingNumbers{
    "nan", "inf", "-inf", "na",    "n/a",     "<na>",    "null",   "none",
    "\\n", "-",   "#n/a", "#ref!", "#value!", "#div/0!", "#name?", "#num!"};

// Only as programs print floats, since "12e3" and "007.0" are more likely to be names.
std::optional<double> parse_whole_float(std::string_view field) {
  const std::size_t digits_end = field.find_first_of(".eE");
  if (digits_end == std::string_view::npos || !parse_integer_id(field.substr(0, digits_end)) ||
      (field[digits_end] != '.' && field.find('+') == std::string_view::npos)) {
    return std::nullopt;
  }
  const std::optional<double> value = parse_number(field);
  return value && *value == std::trunc(*value) ? value : std::nullopt;
}

bool has_lost_digits(std::string_view field, double value) {
  if (std::abs(value) >= 0x1p53) return true;
  const std::size_t point = field.find('.');
  const std::size_t exponent = field.find_first_of("eE");
  if (point == std::string_view::npos || exponent == std::string_view::npos) return false;
  // R writes round numbers exactly in this way, but with few decimals: 1.2e+07.
  const std::size_t decimals = exponent - point - 1;
  return decimals >= 2 && std::abs(value) >= std::pow(10.0, static_cast<double>(decimals + 1));
}

}  // namespace

std::optional<double> parse_number(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  double value = 0;
  const auto [rest, error] = std::from_chars(field.data(), field.data() + field.size(), value);
  if (error != std::errc{} || rest != field.data() + field.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_value(std::string_view field) {
  if (const auto number = parse_number(field)) return number;
  if (field.empty() || is_missing_number(field)) return std::nan("");
  if (boost::iequals(field, "true")) return 1;
  if (boost::iequals(field, "false")) return 0;
  std::string pointed{field};
  std::ranges::replace(pointed, ',', '.');
  return parse_number(pointed);
}

bool is_number(std::string_view field) { return parse_number(field).has_value(); }

std::optional<std::int64_t> parse_whole_id(std::string_view field) {
  if (const auto id = parse_integer_id(field)) return id;
  const std::optional<double> value = parse_whole_float(field);
  if (!value || has_lost_digits(field, *value)) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

bool is_rounded_id(std::string_view field) {
  const std::optional<double> value = parse_whole_float(field);
  return value && has_lost_digits(field, *value);
}

bool is_missing_number(std::string_view field) {
  return std::ranges::any_of(kMissingNumbers,
                             [&](auto word) { return boost::iequals(field, word); });
}

bool is_utf8(std::string_view field) {
  namespace utf = boost::locale::utf;
  for (const auto* at = field.begin(); at != field.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(at, field.end()))) return false;
  }
  return true;
}

std::string plain_name(std::string_view field) {
  std::string name;
  for (const unsigned char c : field) {
    if (std::isalnum(c) != 0) name += static_cast<char>(std::tolower(c));
  }
  return name;
}

std::string shown(std::string_view field) {
  const std::string_view start = field.substr(0, kLongestShown);
  const bool valid = is_utf8(start);
  std::string text;
  for (const char c : start) {
    const auto byte = static_cast<unsigned char>(c);
    const bool printable = byte < 0x80 ? std::isprint(byte) != 0 : valid;
    text += printable ? std::string{c} : fmt::format("\\x{:02x}", byte);
  }
  return fmt::format("'{}{}'", text, start.size() < field.size() ? "..." : "");
}

}  // namespace farhop::io
