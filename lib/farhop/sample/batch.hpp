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
  // In a disjoint batch, the seed whose tree each node is in.
  Buffer<std::uint32_t> trees;

  // For links, seed_index has all sources and then all targets: the given links, then negatives.
  // Triplets have no labels, and their negatives no sources.
  std::size_t given_links = 0;
  std::vector<float> link_labels;

  Buffer<LocalId> sources;
  Buffer<EdgePosition> positions;  // among the in-edges
  Buffer<std::int64_t> edge_ids;
  // How many edges there were after each hop. Empty if the edges aren't in the order of hops.
  std::vector<std::uint64_t> edge_ends;

  // In-edges as they were drawn need no list of targets. Nodes are expanded in order, and node i
  // drew the edges from offsets[i] up to offsets[i + 1].
  Buffer<std::uint64_t> offsets;
  Buffer<std::uint32_t> degrees;  // in the whole graph
  // Any other edges have this in place of those two.
  Buffer<LocalId> listed_targets;

  void clear();
  void clear_edges();

  std::size_t hops() const { return node_ends.size() - 1; }
  std::size_t expanded() const { return degrees.size(); }
  std::span<const LocalId> sources_of(std::size_t node) const {
    return {sources.data() + offsets[node], offsets[node + 1] - offsets[node]};
  }
  std::vector<std::int64_t> nodes_per_hop() const;
  std::vector<std::int64_t> edges_per_hop() const;
  // PyG's `batch` for the nodes from `first` on: each one's seed, or for links its given link.
  void owners(std::uint64_t first, std::span<std::int64_t> out) const;
  // The targets of the edges from `first` on.
  void targets(std::uint64_t first, std::span<std::int64_t> out) const;
};

}  // namespace farhop::sample
