#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "farhop/sample/kinds.hpp"

namespace farhop::sample {

inline constexpr std::int64_t kEveryEdge = -1;
inline constexpr std::size_t kMostHops = 64;
inline constexpr std::int64_t kLargestFanout = 1'000'000;
inline constexpr std::int64_t kMostNegatives = 1000;

struct Options {
#define FARHOP_SAMPLING_OPTION(Type, name, initial, ...) Type name = initial;
#include "farhop/sample/option_table.def"

  // A batch that would draw more edges is refused with TooLarge before they are pulled.
  std::uint64_t most_edges = std::numeric_limits<std::uint64_t>::max();
  bool before_is_date = false;

  // Without `before`, each seed has a time of its own, and so a subgraph of its own.
  bool is_disjoint() const { return disjoint || (!time.empty() && !before); }
  bool has_triplets() const { return negative_mode == NegativeMode::kTriplet; }
};

struct WalkOptions {
  static constexpr std::int64_t kMostSteps = 1 << 20;  // from one seed, in all its walks
  // A step is drawn again until it is accepted, which takes longer as p and q grow apart.
  static constexpr double kLargestBias = 100;

#define FARHOP_WALK_OPTION(Type, name, initial, ...) Type name = initial;
#include "farhop/sample/option_table.def"
};

struct AllOptions {
  Options sampling;
  WalkOptions walk;
};

// Reads "15,10,5", "[15, 10, 5]" or "all all".
std::vector<std::int64_t> parse_fanout(const std::string& text, std::string_view flag = "--fanout");
// Refuses a fanout that is empty, past the limits, or negative but for kEveryEdge.
void check_fanout(std::span<const std::int64_t> fanout);

// These refuse values and combinations that aren't supported. None looks at the fanout.
void check_options(const Options& options);
void check_for_seeds(const Options& options, bool are_links);
void check_for_walks(const Options& options, const WalkOptions& walk);
// For a direction that the user has spelled out, be it the default, which a metapath overrides.
void check_given_direction(const Options& options);

}  // namespace farhop::sample
