#pragma once

#include <span>
#include <vector>

#include "farhop/shard/manifest.hpp"
#include "partition/edge_list.hpp"
#include "partition/metis_cut.hpp"

namespace farhop::partition {

// Where each node and edge goes in the shards. A part is a range of nodes, in descending order of
// out-degree, so that the rows that samples read most lie together.
struct Numbering {
  Numbering(std::span<const PartId> part_of, PartId part_count, const Degrees& degrees);

  std::vector<shard::Part> parts;
  std::vector<NodeId> to_shard;       // by place in the input
  std::vector<NodeId> to_input;       // by number in the shards
  std::vector<EdgePosition> offsets;  // of in-edges, by number in the shards, and then their end
};

}  // namespace farhop::partition
