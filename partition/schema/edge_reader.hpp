#pragma once

#include <string>
#include <vector>

#include "partition/schema/node_reader.hpp"

namespace farhop::partition {

struct TypedEdges {
  EdgeList edges;  // closed, with the provisional numbers of NodeKeys
  std::vector<Tensor> tensors;
  std::vector<std::string> summary;  // lines for the user
};

struct EdgeContext {
  TypeIndex type;
  NodeReader& sources;
  NodeReader& targets;
  std::shared_ptr<Spool> spool;
  int threads;
  const Messages& say;
};

// Reads the files of one edge type, and those of its tensors.
TypedEdges read_typed_edges(const EdgeSchema& schema, const EdgeContext& context);

}  // namespace farhop::partition
