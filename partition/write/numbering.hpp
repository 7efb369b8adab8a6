#pragma once

#include <vector>

#include "farhop/shard/manifest.hpp"
#include "partition/cut/cut.hpp"

namespace farhop::partition {

// Where each node and edge goes in the shards. A part is a range of nodes, cluster by cluster, so
// that neighbours share a cache, and within a cluster the nodes that samples read most come first.
struct Numbering {
  Numbering(const Cut& cut, PartId part_count, const Degrees& degrees, bool out_edges = false);

  std::vector<shard::Part> parts;
  Buffer<NodeId> to_shard;           // by place in the input
  Buffer<NodeId> to_input;           // by number in the shards
  Buffer<EdgePosition> offsets;      // of in-edges, by number in the shards, and then their end
  Buffer<EdgePosition> out_offsets;  // likewise, if out-edges are to be stored
};

}  // namespace farhop::partition
