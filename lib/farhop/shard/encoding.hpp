// How a schema made a tensor of a table's columns, with all that was fitted to their values. With
// this, later rows can be encoded as the first ones were.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace farhop::shard {

// Of some adjacent columns of a tensor.
struct Encoding {
  enum Kind { kNumbers, kOneHot, kMultiHot, kCategory, kStandardize, kWholeFile, kMask };

  Kind kind = kNumbers;
  std::string column;  // its name in the header, or else its number from 1
  std::uint64_t width = 1;
  std::optional<std::string> separator;
  std::optional<std::string> fill;
  std::optional<std::string> date;  // a pattern of strptime, or empty for ISO 8601
  // By number or by place. Empty for a category of over Classes::kMostNames.
  std::vector<std::string> categories;
  std::vector<double> means;  // one for each column
  std::vector<double> deviations;
};

// As in a schema: "one-hot".
std::string_view name_of(Encoding::Kind kind);
// Such as "'genres' (multi-hot, 20 categories), 'budget' (standardize)".
std::string describe(const std::vector<Encoding>& encodings);

}  // namespace farhop::shard
