// The text that lists a model's layers, in --layers and in an exported file: items between commas,
// each a name with any arguments after colons, as in "conv1:aggr=max,relu,lin".
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace farhop::model {

struct Item {
  std::string name;
  std::vector<std::string> arguments;

  bool operator==(const Item&) const = default;
};

using Description = std::vector<Item>;

inline constexpr std::size_t kMostItems = 1024;

struct Limits {
  std::size_t items = kMostItems;
  std::size_t kibibytes = 64;
};
// A layer has items for each relation.
inline constexpr Limits kTypedLimits{16 * kMostItems, 2048};

// Spaces around names and arguments, and empty items, are ignored. A fault is an InputError that
// starts with `origin`.
Description parse_description(std::string_view text, std::string_view origin, Limits limits = {});
std::string to_text(const Item& item);
std::string to_text(const Description& description);

// A word in lower case and without underscores, so that LeakyReLU is leaky_relu.
std::string folded(std::string_view word);

}  // namespace farhop::model
