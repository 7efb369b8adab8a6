// What a finished shard set remembers of its input: the order of the nodes, and of the edges.
#pragma once

#include <cstdint>
#include <functional>

#include "farhop/core/buffer.hpp"
#include "farhop/shard/manifest.hpp"
#include "partition/input/node_ids.hpp"

namespace farhop::partition {

struct InputNodes {
  NodeIds ids;
  Buffer<NodeId> to_shard;
};

InputNodes read_input_nodes(const io::Path& folder, const shard::Manifest& manifest,
                            TypeIndex index);

// Streams a type's edges in the shards' order, with positions from 0. Each row of the input is the
// id of one edge, of two if --undirected added its reverse, or of none if it was skipped.
void for_each_edge_id(const io::Path& folder, const shard::Manifest& manifest, TypeIndex index,
                      const std::function<void(EdgePosition position, std::uint64_t id)>& visit);

}  // namespace farhop::partition
