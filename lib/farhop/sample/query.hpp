#pragma once

#include <span>

#include "farhop/sample/keys.hpp"

namespace farhop::sample {

// The seeds of one batch. Each list but the first is empty, or has an entry for each seed.
struct Query {
  std::span<const NodeId> nodes;
  // With these, seed i is the link from nodes[i] to targets[i].
  std::span<const NodeId> targets;
  std::span<const float> labels;  // of links; default: 1
  std::span<const Key> times;     // from time_key
};

// Which batch of a run is drawn. With the seed, the hop and the node, it keys the random numbers.
struct BatchKey {
  std::uint64_t batch = 0;
  std::uint64_t epoch = 0;
};

}  // namespace farhop::sample
