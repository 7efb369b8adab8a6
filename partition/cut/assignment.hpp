#pragma once

#include "partition/cut/level.hpp"

namespace farhop::partition {

// Reads a cut that the user has made: a part for each node in input order, one a line as gpmetis
// writes them, or as a .npy.
Buffer<PartId> read_assignment(const io::Path& path, NodeId nodes, PartId parts);

}  // namespace farhop::partition
