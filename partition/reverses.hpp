#pragma once

#include "partition/edge_list.hpp"

namespace farhop::partition {

// Whether under 1 in 50 of the edges have a reverse, going by a sample. Loops don't count.
bool lacks_reverses(const EdgeList& edges, int threads);

}  // namespace farhop::partition
