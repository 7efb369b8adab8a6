#pragma once

#include "partition/cut/level.hpp"
#include "partition/input/graph.hpp"

namespace farhop::partition {

struct Cut {
  Buffer<PartId> part_of;
  Buffer<NodeId> cluster_of;  // empty unless the graph was coarsened
};

// Cuts all types as one graph, whose nodes are numbered type after type. Unless options.assignment
// gives the parts, few edges cross; parts have like numbers of nodes, of in-edges, of each large
// type's nodes and of those in options.balance; and none is empty unless parts outnumber nodes.
Cut cut_graph(const Graph& graph, const Degrees& degrees, const Options& options);

}  // namespace farhop::partition
