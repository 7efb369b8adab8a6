#include "farhop/io/type_columns.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/io/columns.hpp"
#include "farhop/io/edge_columns.hpp"
#include "farhop/io/field.hpp"

namespace farhop::io {

std::optional<std::size_t> column_of_type(const Fields& names, const std::string& type) {
  const std::string stem = plain_name(type);
  if (stem.empty()) return std::nullopt;
  const std::string singular = stem.ends_with('s') ? stem.substr(0, stem.size() - 1) : stem;
  for (const std::string& name : {stem + "id", singular + "id", stem, singular, stem + "s"}) {
    if (std::ranges::count(names, name, plain_name) != 1) continue;
    return std::ranges::find(names, name, plain_name) - names.begin();
  }
  return std::nullopt;
}

std::optional<std::size_t> usual_id_column(const Fields& names, const std::string& type) {
  const auto of_type = column_of_type(names, type);
  if (of_type && plain_name(names[*of_type]).ends_with("id")) return of_type;
  const auto named = named_id_column(names);
  return named && !(of_type && may_number_rows(names[*named])) ? named : of_type;
}

void check_guessed_column(const Path& table, const std::string& column, const std::string& type,
                          std::span<const std::string> all_types, std::string_view cure) {
  // These head the ids of any type, even where one is called "target", as beside drugs.
  const std::string stem = stem_of(column);
  if (stem.empty() || stem == "source" || stem == "target") return;
  const auto names_it = [&](const std::string& each) {
    return column_of_type({column}, each).has_value();
  };
  const auto other = std::ranges::find_if(all_types, names_it);
  if (other == all_types.end() || names_it(type)) return;
  reject("{}: its column {} would be read as ids of {}, but is named after {}.\n{}", table,
         shown(column), type, *other, cure);
}

}  // namespace farhop::io
