#include "farhop/sample/forest.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace farhop::sample {

void Forest::reset(std::size_t trees) {
  check_node_count(trees);
  members_.resize(trees);
  for (std::vector<Range>& ranges : members_) ranges.clear();
}

void Forest::plant(std::size_t first_tree, std::span<std::uint32_t> roots, NodeSet& set) {
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const auto label = static_cast<LocalId>(set.nodes.size());
    set.nodes.push_back(std::exchange(roots[i], label));
    set.trees.push_back(static_cast<std::uint32_t>(first_tree + i));
    members_[first_tree + i].push_back({label, label + 1});
  }
}

void Forest::relabel(std::uint32_t tree, std::span<std::uint32_t> found, NodeSet& set) {
  if (found.empty()) return;
  known_.clear();
  labels_.clear();
  for (const auto [first, end] : members_[tree]) {
    known_.insert(known_.end(), set.nodes.begin() + first, set.nodes.begin() + end);
    for (LocalId label = first; label < end; ++label) labels_.push_back(label);
  }
  tree_nodes_.clear();
  relabeler_.reset();
  relabeler_.relabel(known_, tree_nodes_);
  relabeler_.relabel(found, tree_nodes_);

  const std::span added = std::span{tree_nodes_}.subspan(known_.size());
  const auto first = static_cast<LocalId>(set.nodes.size());
  check_node_count(first + added.size());
  set.nodes.resize(first + added.size());
  set.trees.resize(set.nodes.size());
  std::ranges::copy(added, set.nodes.begin() + first);
  std::fill(set.trees.begin() + first, set.trees.end(), tree);
  members_[tree].push_back({first, static_cast<LocalId>(set.nodes.size())});

  labels_.resize(tree_nodes_.size());
  std::iota(labels_.begin() + known_.size(), labels_.end(), first);
  for (std::uint32_t& label : found) label = labels_[label];
}

}  // namespace farhop::sample
