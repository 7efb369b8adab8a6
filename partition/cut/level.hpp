#pragma once

#include <array>
#include <cstdint>

#include "partition/cut/adjacency.hpp"

namespace farhop::partition {

using PartId = std::uint32_t;

// What a vertex stands for, or a part holds. A cut balances each of the three.
struct Load {
  static constexpr std::size_t kKinds = 3;

  std::uint32_t nodes = 0;
  std::uint32_t seeds = 0;
  std::uint64_t edges = 0;  // in-edges

  std::array<std::uint64_t, kKinds> kinds() const { return {nodes, edges, seeds}; }
  Load operator+(Load other) const {
    return {nodes + other.nodes, seeds + other.seeds, edges + other.edges};
  }
  Load operator-(Load other) const {
    return {nodes - other.nodes, seeds - other.seeds, edges - other.edges};
  }
};

// The input graph, or a coarser one.
struct Level {
  Adjacency graph;
  Buffer<Load> loads;
  Load total;
  Buffer<NodeId> cluster_of;  // each vertex's vertex in the next level, if there is one
};

}  // namespace farhop::partition
