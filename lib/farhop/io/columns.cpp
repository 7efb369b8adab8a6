#include "farhop/io/columns.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/field.hpp"

namespace farhop::io {
namespace {

// The best name first, for a table that has several.
constexpr std::array<std::string_view, 13> kIdNames{"nodeid",  "nodeids", "nid",  "node", "nodes",
                                                    "vertex",  "id",      "ids",  "seed", "seeds",
                                                    "nodeidx", "idx",     "index"};
constexpr std::string_view kListCure = "Give names or numbers from 1, as in FILE:a,b or FILE:2-9.";

}  // namespace

std::optional<std::size_t> column_called(const Fields& header, const std::string& name) {
  auto found = std::ranges::find(header, name);
  if (const std::string plain = plain_name(name); found == header.end() && !plain.empty()) {
    found = std::ranges::find(header, plain, plain_name);
  }
  if (found == header.end()) return std::nullopt;
  return found - header.begin();
}

std::size_t given_column(const TextTable& table, const std::string& given, std::string_view cure) {
  if (const auto number = parse_integer_id(given)) {
    if (*number >= 1 && std::cmp_less_equal(*number, table.width())) return *number - 1;
  } else if (const auto column = column_called(table.header().fields, given)) {
    return *column;
  } else if (const auto attribute = table.attribute_column(given)) {
    return *attribute;
  }
  reject("{} has no column {}: it is {}, and has {}.\n{}", table.path(), shown(given),
         table.description(), counted(table.width(), "column"), cure);
}

std::vector<std::size_t> given_columns(const TextTable& table, const std::string& given) {
  std::vector<std::size_t> columns;
  for (const auto piece : std::views::split(given, ',')) {
    const std::string item{piece.begin(), piece.end()};
    const std::size_t dash = item.find('-');
    const bool is_range = dash != std::string::npos && parse_integer_id(item.substr(0, dash));
    const std::size_t first =
        given_column(table, is_range ? item.substr(0, dash) : item, kListCure);
    const std::size_t last =
        is_range ? given_column(table, item.substr(dash + 1), kListCure) : first;
    if (last < first)
      reject("{}: the columns {} run backwards.\n{}", table.path(), item, kListCure);
    for (std::size_t column = first; column <= last; ++column) columns.push_back(column);
  }
  return columns;
}

std::optional<std::size_t> named_id_column(const Fields& header) {
  for (const std::string_view known : kIdNames) {
    const auto found = std::ranges::find(header, known, plain_name);
    if (found != header.end()) return found - header.begin();
  }
  return std::nullopt;
}

bool may_number_rows(const std::string& name) {
  return plain_name(name) == "index" || plain_name(name) == "idx";
}

std::string column_label(const TextTable& table, std::size_t column) {
  const Fields& names = table.header().fields;
  const bool named = column < names.size() && !names[column].empty();
  return named ? shown(names[column]) : std::to_string(column + 1);
}

}  // namespace farhop::io
