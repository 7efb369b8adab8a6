#pragma once

#include <vector>

#include "partition/input/node_ids.hpp"

namespace farhop::partition {

// Whether each node is in a list of nodes, such as that of --balance.
std::vector<bool> read_seeds(const io::Path& path, const NodeIds& ids);

}  // namespace farhop::partition
