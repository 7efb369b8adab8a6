#pragma once

#include <vector>

#include "farhop/sample/batch.hpp"
#include "farhop/sample/relabeler.hpp"

namespace farhop::sample {

// Numbers the nodes of a disjoint batch, in which each seed has a tree with its own copy of every
// node that it reaches. Trees take turns in one small table, which stays in the nearest cache.
class Forest {
 public:
  explicit Forest(std::uint64_t graph_nodes) : relabeler_{graph_nodes} {}

  // Starts an empty batch with a tree for each seed.
  void plant(std::span<const NodeId> seeds, Batch& batch);
  // As Relabeler::relabel, for nodes that one tree has found.
  void relabel(std::uint32_t tree, std::span<std::uint32_t> found, Batch& batch);

 private:
  struct Range {
    LocalId first, end;
  };

  Relabeler relabeler_;
  std::vector<std::vector<Range>> members_;  // of each tree
  Buffer<NodeId> tree_nodes_;
  std::vector<std::uint32_t> known_;
  std::vector<LocalId> labels_;  // in the batch, by label in the tree
};

}  // namespace farhop::sample
