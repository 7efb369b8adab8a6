#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "farhop/sample/kinds.hpp"

namespace farhop::sample {

inline constexpr std::int64_t kEveryEdge = -1;
inline constexpr std::size_t kMostHops = 64;
inline constexpr std::int64_t kLargestFanout = 1'000'000;
inline constexpr std::int64_t kMostNegatives = 1000;

// As users type them, in the order of their enumerations.
inline constexpr std::array<std::string_view, 4> kStrategies{"random", "top", "last", "labor"};
inline constexpr std::array<std::string_view, 3> kDirections{"in", "out", "both"};
inline constexpr std::array<std::string_view, 3> kSubgraphs{"directional", "induced",
                                                            "bidirectional"};
inline constexpr std::array<std::string_view, 3> kExclusions{"none", "links", "both"};

struct Options {
  std::vector<std::int64_t> fanout;  // from the seeds outwards
  bool replace = false;
  std::uint64_t seed = 0;
  // A batch that would draw more edges is refused with TooLarge before they are pulled.
  std::uint64_t most_edges = std::numeric_limits<std::uint64_t>::max();

  Strategy strategy = Strategy::kRandom;
  std::string weight;  // an edge tensor
  std::string time;    // an edge or node tensor
  std::optional<Time> before;
  bool before_is_date = false;
  bool strictly_before = false;  // what has the seed's very time is left out
  bool disjoint = false;
  Direction direction = Direction::kIn;
  Subgraph subgraph = Subgraph::kDirectional;

  // For seeds that are links.
  std::int64_t negatives = 0;
  bool strict_negatives = false;
  Exclude exclude = Exclude::kNone;

  // Without `before`, each seed has a time of its own, and so a subgraph of its own.
  bool is_disjoint() const { return disjoint || (!time.empty() && !before); }
};

struct WalkOptions {
  static constexpr std::int64_t kMostSteps = 1 << 20;  // from one seed, in all its walks
  // A step is drawn again until it is accepted, which takes longer as p and q grow apart.
  static constexpr double kLargestBias = 100;

  std::int64_t length = 1;
  std::int64_t walks = 1;
  double p = 1;
  double q = 1;
  double restart = 0;
};

// Reads "15,10,5", "[15, 10, 5]" or "all all".
std::vector<std::int64_t> parse_fanout(const std::string& text);
// Refuses a fanout that is empty, past the limits, or negative but for kEveryEdge.
void check_fanout(std::span<const std::int64_t> fanout);

// These refuse, by the names of the command's options, values and combinations that aren't
// supported. None looks at the fanout.
void check_options(const Options& options);
void check_for_seeds(const Options& options, bool are_links);
void check_for_walks(const Options& options, const WalkOptions& walk);

}  // namespace farhop::sample
