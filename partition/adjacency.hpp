#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "partition/edge_list.hpp"

namespace farhop::partition {

// Each node's neighbours in ascending order, with repeats and without itself.
struct Adjacency {
  enum Direction { kIncoming, kBothWays };
  Adjacency(const EdgeList& edges, NodeId nodes, Direction direction, int threads);

  std::span<const NodeId> of(NodeId node) const {
    return std::span{neighbors}.subspan(offsets[node], offsets[node + 1] - offsets[node]);
  }

  std::vector<std::uint64_t> offsets;
  Buffer<NodeId> neighbors;
};

}  // namespace farhop::partition
