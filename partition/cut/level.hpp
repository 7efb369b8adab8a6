#pragma once

#include <cstdint>

#include "partition/cut/adjacency.hpp"
#include "partition/cut/load.hpp"

namespace farhop::partition {

using PartId = std::uint32_t;

// The input graph, or a coarser one.
struct Level {
  Adjacency graph;
  Loads loads;
  Load total;
  Buffer<NodeId> cluster_of;  // each vertex's vertex in the next level, if there is one
};

}  // namespace farhop::partition
