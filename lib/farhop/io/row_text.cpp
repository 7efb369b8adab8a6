#include "farhop/io/row_text.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace farhop::io {
namespace {

template <class Read, class Shown = Read>
void append_as(std::string& text, const RowType& type, Row row, std::string_view not_finite) {
  std::vector<Read> values(type.width());
  convert(type.dtype, row, values);
  std::array<char, 32> digits;
  for (const Read& value : values) {
    if (&value != values.data()) text += ',';
    if (!not_finite.empty() && !std::isfinite(value)) {
      text += not_finite;
    } else {
      text.append(digits.data(),
                  std::to_chars(digits.begin(), digits.end(), static_cast<Shown>(value)).ptr);
    }
  }
}

}  // namespace

void append_values(std::string& text, const RowType& type, Row row, std::string_view not_finite) {
  if (type.dtype == DType::kFloat64) return append_as<double>(text, type, row, not_finite);
  if (is_float(type.dtype)) return append_as<float>(text, type, row, not_finite);
  if (type.dtype == DType::kUint64)
    return append_as<std::int64_t, std::uint64_t>(text, type, row, {});
  append_as<std::int64_t>(text, type, row, {});
}

std::string csv_field(std::int64_t number) { return std::to_string(number); }

std::string csv_field(const std::string& id) {
  // A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. One
  // that starts with an apostrophe gets another, so that dropping the first always gives the id.
  const bool guarded = id.find_first_of("=+-@\t\r'") == 0;
  return fmt::format("\"{}{}\"", guarded ? "'" : "", boost::replace_all_copy(id, "\"", "\"\""));
}

}  // namespace farhop::io
