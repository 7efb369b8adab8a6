#pragma once

#include <cstdint>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/core/ids.hpp"

namespace farhop::sample {

// A node's position in Batch::nodes.
using LocalId = std::uint32_t;

// A sampled subgraph, in our numbering.
struct Batch {
  // The distinct seeds in order, then the other nodes as they were found.
  Buffer<NodeId> nodes;
  std::vector<LocalId> seed_index;
  // How many nodes there were before the first hop, and after each.
  std::vector<std::uint64_t> node_ends;

  // Nodes are expanded in order. Node i drew the edges from offsets[i] up to offsets[i + 1].
  Buffer<std::uint64_t> offsets;
  Buffer<std::uint32_t> degrees;  // in the whole graph

  Buffer<LocalId> sources;
  Buffer<EdgePosition> positions;
  Buffer<std::int64_t> edge_ids;

  std::size_t hops() const { return node_ends.size() - 1; }
  std::size_t expanded() const { return degrees.size(); }
  std::span<const LocalId> sources_of(std::size_t node) const {
    return {sources.data() + offsets[node], offsets[node + 1] - offsets[node]};
  }
  std::vector<std::int64_t> nodes_per_hop() const;
  std::vector<std::int64_t> edges_per_hop() const;
  // For the edges from `first` on, the node that drew each.
  void targets(std::uint64_t first, std::span<std::int64_t> out) const;
};

}  // namespace farhop::sample
