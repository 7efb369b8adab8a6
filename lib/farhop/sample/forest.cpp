#include "farhop/sample/forest.hpp"

#include <algorithm>
#include <numeric>

namespace farhop::sample {

void Forest::plant(std::span<const NodeId> seeds, Batch& batch) {
  check_node_count(seeds.size());
  batch.nodes.assign(seeds.begin(), seeds.end());
  batch.trees.resize(seeds.size());
  std::iota(batch.trees.begin(), batch.trees.end(), 0);
  batch.seed_index.assign(batch.trees.begin(), batch.trees.end());
  members_.resize(seeds.size());
  for (LocalId tree = 0; tree < seeds.size(); ++tree) members_[tree].assign({{tree, tree + 1}});
}

void Forest::relabel(std::uint32_t tree, std::span<std::uint32_t> found, Batch& batch) {
  if (found.empty()) return;
  known_.clear();
  labels_.clear();
  for (const auto [first, end] : members_[tree]) {
    known_.insert(known_.end(), batch.nodes.begin() + first, batch.nodes.begin() + end);
    for (LocalId label = first; label < end; ++label) labels_.push_back(label);
  }
  tree_nodes_.clear();
  relabeler_.reset();
  relabeler_.relabel(known_, tree_nodes_);
  relabeler_.relabel(found, tree_nodes_);

  const std::span added = std::span{tree_nodes_}.subspan(known_.size());
  const auto first = static_cast<LocalId>(batch.nodes.size());
  check_node_count(first + added.size());
  batch.nodes.resize(first + added.size());
  batch.trees.resize(batch.nodes.size());
  std::ranges::copy(added, batch.nodes.begin() + first);
  std::fill(batch.trees.begin() + first, batch.trees.end(), tree);
  members_[tree].push_back({first, static_cast<LocalId>(batch.nodes.size())});

  labels_.resize(tree_nodes_.size());
  std::iota(labels_.begin() + known_.size(), labels_.end(), first);
  for (std::uint32_t& label : found) label = labels_[label];
}

}  // namespace farhop::sample
