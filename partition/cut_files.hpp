// The files with which a user steers the cut.
#pragma once

#include <vector>

#include "partition/level.hpp"
#include "partition/node_ids.hpp"

namespace farhop::partition {

// Whether each node is in the list of --balance.
std::vector<bool> read_seeds(const io::Path& path, const NodeIds& ids);
// A part for each node in input order: one a line, as gpmetis writes them, or a .npy.
Buffer<PartId> read_assignment(const io::Path& path, NodeId nodes, PartId parts);

}  // namespace farhop::partition
