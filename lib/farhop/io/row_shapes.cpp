#include "farhop/io/row_shapes.hpp"

#include <algorithm>
#include <map>

#include "farhop/io/date.hpp"
#include "farhop/io/field.hpp"

namespace farhop::io {
namespace {

constexpr std::size_t kMostTitleRows = 8;

// One of the rows that have the most common number of fields.
const Fields& typical_row(std::span<const TableRow> rows) {
  std::map<std::size_t, std::size_t> counts;
  const Fields* typical = &rows.front().fields;
  for (const TableRow& row : rows) {
    const std::size_t count = ++counts[row.fields.size()];
    if (count >= counts[typical->size()]) typical = &row.fields;
  }
  return *typical;
}

}  // namespace

bool is_decimal(std::string_view field) {
  return is_number(field) || (field.find(',') != std::string_view::npos && parse_value(field));
}

bool has_number(const Fields& fields) { return std::ranges::any_of(fields, is_decimal); }

bool joins_names(const std::string& word) {
  return !word.empty() && (plain_name(word).empty() || plain_name(word) == "to");
}

bool fits(const Fields& fields, const Fields& pattern) {
  return filled_width(fields) <= pattern.size() && fields.size() >= filled_width(pattern);
}

bool is_indexed_header(const Fields& fields) {
  if (fields.size() < 2 || !(fields[0].empty() || fields[0] == "Unnamed: 0")) return false;
  for (std::size_t i = 1; i < fields.size(); ++i) {
    if (is_number(fields[i]) && fields[i] != std::to_string(i - 1)) return false;
  }
  return true;
}

bool is_words_above_numbers(std::span<const TableRow> rows) {
  const Fields& first = rows.front().fields;
  if (rows.size() < 2 || has_number(first)) return false;
  for (std::size_t column = 0; column < first.size(); ++column) {
    const auto holds_number = [&](const TableRow& row) {
      return column < row.fields.size() &&
             (is_decimal(row.fields[column]) || looks_like_date(row.fields[column]));
    };
    const bool named =
        !first[column].empty() && first[column] != "NA" && !looks_like_date(first[column]);
    if (named && std::ranges::all_of(rows.subspan(1), holds_number)) return true;
  }
  return false;
}

std::size_t count_title_rows(std::span<const TableRow> rows, const TableOptions& options) {
  const Fields& typical = typical_row(rows);
  const auto is_odd = [&](const Fields& fields) {
    return !fits(fields, typical) || (filled_width(fields) == 1 && filled_width(typical) > 1);
  };
  const std::size_t most = std::min(kMostTitleRows, rows.size() - 1);
  for (std::size_t count = 0; count <= most && options.header != false; ++count) {
    const Fields& fields = rows[count].fields;
    const bool header_follows = count < most && options.is_header(rows[count + 1].fields);
    if ((options.is_header(fields) && !header_follows) || is_indexed_header(fields)) return count;
    const bool is_title = is_odd(fields) || (has_number(typical) && !options.free_text);
    if (!is_title || std::ranges::all_of(fields, is_decimal)) break;
    if (is_decimal(fields[0]) && !is_odd(fields)) break;
  }
  std::size_t count = 0;
  while (count < most && has_number(typical) && is_odd(rows[count].fields) &&
         !is_decimal(rows[count].fields[0])) {
    ++count;
  }
  return count;
}

}  // namespace farhop::io
