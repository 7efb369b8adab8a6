#include "farhop/sample/option_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <type_traits>

namespace farhop::sample {
namespace {

// As users type them, in the order of the enumerators.
template <class Choice>
constexpr std::array<std::string_view, 0> kNames{};
template <>
constexpr std::array<std::string_view, 4> kNames<Strategy>{"random", "top", "last", "labor"};
template <>
constexpr std::array<std::string_view, 3> kNames<Direction>{"in", "out", "both"};
template <>
constexpr std::array<std::string_view, 3> kNames<Subgraph>{"directional", "induced",
                                                           "bidirectional"};
template <>
constexpr std::array<std::string_view, 3> kNames<Exclude>{"none", "links", "both"};
template <>
constexpr std::array<std::string_view, 2> kNames<NegativeMode>{"binary", "triplet"};

Rule needs(std::string_view other) { return {true, other}; }
Rule excludes(std::string_view other, std::string_view value = {}) { return {false, other, value}; }

// The option that is member `kMember` of member `kPart` of AllOptions.
template <class Type, auto kPart, auto kMember>
Option make_option(std::string_view name, OptionRow row) {
  Option option{std::move(row), name, std::is_same_v<decltype(kPart), WalkOptions AllOptions::*>,
                kNames<Type>};
  option.is_given = [](const AllOptions& all) {
    return all.*kPart.*kMember != AllOptions{}.*kPart.*kMember;
  };
  if constexpr (std::is_enum_v<Type>) {
    static_assert(!kNames<Type>.empty(), "list its names in kNames");
    option.get = [](const AllOptions& all) -> OptionValue {
      return std::string{kNames<Type>.at(static_cast<std::size_t>(all.*kPart.*kMember))};
    };
    option.set = [](AllOptions& all, OptionValue value) {
      const auto found = std::ranges::find(kNames<Type>, std::get<std::string>(value));
      all.*kPart.*kMember = static_cast<Type>(found - kNames<Type>.begin());
    };
  } else {
    option.get = [](const AllOptions& all) -> OptionValue { return all.*kPart.*kMember; };
    option.set = [](AllOptions& all, OptionValue value) {
      all.*kPart.*kMember = std::get<Type>(std::move(value));
    };
  }
  return option;
}

struct AsText {
  std::string operator()(bool is_on) const { return is_on ? "on" : "off"; }
  template <class Item>
  std::string operator()(const std::vector<Item>& items) const {
    return fmt::to_string(fmt::join(items, ","));
  }
  std::string operator()(const FanoutOf& fanouts) const {
    std::string text;
    for (const auto& [type, fanout] : fanouts) {
      text += fmt::format("{}{}={}", text.empty() ? "" : " ", type, (*this)(fanout));
    }
    return text;
  }
  std::string operator()(const std::optional<Time>& time) const {
    return time ? std::visit(*this, *time) : "";
  }
  template <class Value>
  std::string operator()(const Value& value) const {
    return fmt::to_string(value);
  }
};

}  // namespace

std::string Option::text(const AllOptions& options) const {
  return std::visit(AsText{}, get(options));
}

const std::vector<Option>& option_table() {
  static const std::vector<Option> kTable{
#define FARHOP_SAMPLING_OPTION(Type, name, initial, ...) \
  make_option<Type, &AllOptions::sampling, &Options::name>(#name, {__VA_ARGS__}),
#define FARHOP_WALK_OPTION(Type, name, initial, ...) \
  make_option<Type, &AllOptions::walk, &WalkOptions::name>(#name, {__VA_ARGS__}),
#include "farhop/sample/option_table.def"
  };
  return kTable;
}

const Option* option_called(std::string_view name) {
  const auto found = std::ranges::find(option_table(), name, &Option::name);
  return found == option_table().end() ? nullptr : &*found;
}

}  // namespace farhop::sample
