// Values of a TOML file, checked for their type, with refusals that give the line.
#pragma once

#include <toml++/toml.h>

#include <optional>
#include <string>
#include <vector>

#include "partition/schema/places.hpp"

namespace farhop::partition {

class TomlValue {
 public:
  // `key` is for messages.
  TomlValue(const toml::node& node, std::string key, const std::string& file)
      : node_{&node}, key_{std::move(key)}, file_{&file} {}

  const toml::node& node() const { return *node_; }
  const std::string& key() const { return key_; }
  Place place() const { return fmt::format("{}, line {}", *file_, node_->source().begin.line); }
  // Says "KEY takes WHAT".
  [[noreturn]] void reject_type(std::string_view what) const;

  // Not empty, and without NUL.
  std::string text(std::string_view what) const;
  bool flag() const;
  std::int64_t integer(std::string_view what) const;
  // The place among `choices` of a word, in any letter case and punctuation.
  std::size_t choice(const std::vector<std::string>& choices) const;
  // A list's items, or else the value alone.
  std::vector<TomlValue> items() const;

  // A table's values, in the order of the file. The next two are also for tables only.
  std::vector<TomlValue> entries(std::string_view what) const;
  // Refuses any other key. `owner` is such as "a node type".
  void allow_only(const std::vector<std::string>& keys, std::string_view owner) const;
  std::optional<TomlValue> at(const std::string& key) const;

 private:
  const toml::node* node_;
  std::string key_;
  const std::string* file_;
};

}  // namespace farhop::partition
