#pragma once

#include <cstdint>
#include <vector>

#include "partition/edge_list.hpp"
#include "partition/metis_cut.hpp"

namespace farhop::partition {

// Each node's part, such that few edges cross and parts have like numbers of nodes and of
// in-edges. A part is empty only if there are more parts than nodes.
std::vector<PartId> cut_graph(const EdgeList& edges, const Degrees& degrees, PartId parts,
                              std::uint64_t seed, int threads);

}  // namespace farhop::partition
