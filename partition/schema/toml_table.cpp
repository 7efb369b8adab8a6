#include "partition/schema/toml_table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "farhop/io/field.hpp"

namespace farhop::partition {
namespace {

// What other tools call our keys and words.
constexpr auto kSynonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"src", "source"},
    {"from", "source"},
    {"dst", "target"},
    {"to", "target"},
    {"path", "file"},
    {"table", "file"},
    {"key", "id"},
    {"primarykey", "id"},
    {"idcolumn", "id"},
    {"features", "tensors"},
    {"encoding", "encode"},
    {"default", "fill"},
    {"format", "date"},
    {"numnodes", "count"},
    {"normalize", "standardize"},
    {"relation", "type"},
    {"label", "category"},
});

std::string suggestion_of_word(const std::string& given, const std::vector<std::string>& known) {
  const auto* synonym = std::ranges::find(kSynonyms, io::plain_name(given),
                                          &std::pair<std::string_view, std::string_view>::first);
  const bool has_one =
      synonym != kSynonyms.end() && std::ranges::count(known, synonym->second) != 0;
  return suggestion(has_one ? synonym->second : std::string_view{given}, known);
}

}  // namespace

void TomlValue::reject_type(std::string_view what) const {
  reject_at(place(), "{} takes {}.", io::shown(key_), what);
}

std::string TomlValue::text(std::string_view what) const {
  std::string given = node_->value_exact<std::string>().value_or("");
  if (given.empty() || given.find('\0') != std::string::npos) reject_type(what);
  return given;
}

bool TomlValue::flag() const {
  const auto given = node_->value_exact<bool>();
  if (!given) reject_type("true or false, without quotes");
  return *given;
}

std::int64_t TomlValue::integer(std::string_view what) const {
  const auto given = node_->value_exact<std::int64_t>();
  if (!given) reject_type(what);
  return *given;
}

std::size_t TomlValue::choice(const std::vector<std::string>& choices) const {
  const std::string all = fmt::format("one of \"{}\"", fmt::join(choices, "\", \""));
  const std::string given = text(all);
  const auto found = std::ranges::find(choices, io::plain_name(given), io::plain_name);
  if (found != choices.end()) return found - choices.begin();
  reject_at(place(), "{} cannot be {}.\n{}It takes {}.", key_, io::shown(given),
            suggestion_of_word(given, choices), all);
}

std::vector<TomlValue> TomlValue::items() const {
  const toml::array* list = node_->as_array();
  if (list == nullptr) return {*this};
  std::vector<TomlValue> all;
  for (const toml::node& item : *list) all.emplace_back(item, key_, *file_);
  return all;
}

std::vector<TomlValue> TomlValue::entries(std::string_view what) const {
  const toml::table* table = node_->as_table();
  if (table == nullptr) reject_type(what);
  std::vector<TomlValue> all;
  for (const auto& [key, value] : *table) all.emplace_back(value, std::string{key.str()}, *file_);
  std::ranges::stable_sort(all, {}, [](const TomlValue& value) {
    const toml::source_position start = value.node().source().begin;
    return std::pair{start.line, start.column};
  });
  return all;
}

void TomlValue::allow_only(const std::vector<std::string>& keys, std::string_view owner) const {
  for (const TomlValue& value : entries(fmt::format("the keys of {}", owner))) {
    if (std::ranges::count(keys, value.key()) != 0) continue;
    reject_at(value.place(), "unknown key {} in {}.\n{}Its keys are {}.", io::shown(value.key()),
              owner, suggestion_of_word(value.key(), keys), fmt::join(keys, ", "));
  }
}

std::optional<TomlValue> TomlValue::at(const std::string& key) const {
  const toml::node* value = node_->as_table()->get(key);
  if (value == nullptr) return std::nullopt;
  return TomlValue{*value, key, *file_};
}

}  // namespace farhop::partition
