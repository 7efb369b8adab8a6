#pragma once

#include <cstdint>
#include <vector>

#include "farhop/core/buffer.hpp"

namespace farhop::partition {

using PartId = std::uint32_t;

// A symmetric graph without self-loops or repeats, as METIS needs and doesn't check. Each kind of
// weight must sum to less than 2^31.
struct WeightedGraph {
  static constexpr int kConstraints = 2;

  std::vector<std::int32_t> offsets;
  Buffer<std::int32_t> neighbors;
  Buffer<std::int32_t> edge_weights;
  // For each vertex, the nodes and the in-edges that it stands for.
  std::vector<std::int32_t> vertex_weights;
};

// A k-way cut that balances both vertex weights. Needs an edge, at least two parts, and more
// vertices than parts. A part may come back empty. Not for several threads at once.
std::vector<PartId> metis_cut(WeightedGraph graph, PartId parts, std::uint64_t seed);

}  // namespace farhop::partition
