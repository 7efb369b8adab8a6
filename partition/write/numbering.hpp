// Where each node and edge goes in the shards.
#pragma once

#include <vector>

#include "partition/cut/cut.hpp"

namespace farhop::partition {

// Of one type. A part is a range of nodes, cluster by cluster, so that neighbours share a cache,
// and within a cluster the nodes that samples read most come first.
struct NodeNumbering {
  std::vector<std::uint64_t> counts;  // in each part
  Buffer<NodeId> to_shard;            // by place in the input
  Buffer<NodeId> to_input;            // by number in the shards
};

// A list of edges for each node of a type.
struct Lists {
  Lists() = default;
  // `lengths` goes by place in the input.
  Lists(const NodeNumbering& owners, std::span<const std::uint64_t> lengths);

  const NodeNumbering* nodes = nullptr;
  std::vector<std::uint64_t> counts;  // of edges, in each part
  Buffer<EdgePosition> offsets;       // by number in the shards, and then their end
};

struct EdgeNumbering {
  const NodeNumbering& sources;
  const NodeNumbering& targets;
  Lists in;
  Lists out;  // without offsets, unless out-edges are to be stored
};

struct Numbering {
  // `cut` and `degrees` are those of all types as one graph.
  Numbering(const Graph& graph, const Cut& cut, const Degrees& degrees, const Options& options);
  Numbering(const Numbering&) = delete;

  // By type.
  std::vector<NodeNumbering> nodes;
  std::vector<EdgeNumbering> edges;
};

}  // namespace farhop::partition
