#pragma once

#include <cstdint>
#include <vector>

#include "partition/cut/level.hpp"

namespace farhop::partition {

// Adds ever coarser levels, whose vertices are clusters found by size-limited label propagation,
// until the last is small enough for METIS or stops shrinking.
void coarsen(std::vector<Level>& levels, PartId parts, std::uint64_t seed, int threads);

// A rank for each node's cluster, such that clusters that merge at a coarser level are neighbours.
// Empty if there is one level.
Buffer<NodeId> cluster_ranks(const std::vector<Level>& levels);

}  // namespace farhop::partition
