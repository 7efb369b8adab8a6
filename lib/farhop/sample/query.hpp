#pragma once

#include <array>
#include <span>

#include "farhop/sample/keys.hpp"

namespace farhop::sample {

// The nodes that one end of a negative is drawn from: the rows of a table, or a list in this rank's
// memory. With neither, every node.
struct Candidates {
  const store::Table* table = nullptr;
  std::span<const NodeId> list;
};

enum LinkEnd : std::size_t { kSourceEnd, kTargetEnd };

// The seeds of one batch. Each list but the first is empty, or has an entry for each seed.
struct Query {
  std::span<const NodeId> nodes;
  // With these, seed i is the link from nodes[i] to targets[i].
  std::span<const NodeId> targets;
  std::span<const float> labels;            // of links; default: 1
  std::span<const Key> times;               // from time_key
  std::array<Candidates, 2> negative_ends;  // by LinkEnd
};

// Which batch of a run is drawn. With the seed, the hop and the node, it keys the random numbers.
struct BatchKey {
  std::uint64_t batch = 0;
  std::uint64_t epoch = 0;
};

}  // namespace farhop::sample
