// The user's graph, read and checked.
#pragma once

#include <string>
#include <vector>

#include "farhop/io/npy.hpp"
#include "partition/budget.hpp"
#include "partition/input/edge_list.hpp"
#include "partition/input/node_ids.hpp"
#include "partition/messages.hpp"
#include "partition/options.hpp"

namespace farhop::partition {

// Its values stay in the file until the shards are written.
struct Tensor {
  shard::Domain domain;
  std::string name;
  io::NpyFile file;
  shard::Classes classes;
};

struct Graph {
  NodeIds nodes;
  EdgeList edges;
  std::vector<Tensor> tensors;
};

Graph read_graph(Options options, const Messages& say);
GraphSize graph_size(const Graph& graph);

}  // namespace farhop::partition
