#include "farhop/sample/batch.hpp"

#include <algorithm>
#include <numeric>

namespace farhop::sample {

namespace {

std::vector<std::int64_t> counts_between(std::span<const std::uint64_t> ends) {
  std::vector<std::int64_t> counts(ends.size());
  std::adjacent_difference(ends.begin(), ends.end(), counts.begin());
  return counts;
}

}  // namespace

std::vector<std::int64_t> NodeSet::per_hop() const { return counts_between(ends); }
std::vector<std::int64_t> EdgeSet::per_hop() const { return counts_between(ends); }

void EdgeSet::clear() {
  ends.clear();
  offsets.assign(1, 0);
  degrees.clear();
  clear_edges();
}

void EdgeSet::clear_edges() {
  is_borrowed.clear();
  sources.clear();
  positions.clear();
  edge_ids.clear();
  listed_targets.clear();
}

void Batch::clear(const shard::Types& types) {
  node_sets.resize(types.node_types.size());
  edge_sets.resize(types.edge_types.size());
  for (NodeSet& set : node_sets) {
    set.nodes.clear();
    set.trees.clear();
  }
  for (EdgeSet& set : edge_sets) set.clear();
  given_links = 0;
  link_labels.clear();
}

std::uint64_t Batch::edge_count() const {
  std::uint64_t count = 0;
  for (const EdgeSet& set : edge_sets) count += set.size();
  return count;
}

void Batch::owners(const NodeSet& set, std::uint64_t first, std::span<std::int64_t> out) const {
  std::copy_n(set.trees.begin() + first, out.size(), out.begin());
  if (given_links == 0) return;
  for (std::int64_t& tree : out) tree %= static_cast<std::int64_t>(given_links);
}

void EdgeSet::targets(std::uint64_t first, std::span<std::int64_t> out) const {
  if (!listed_targets.empty()) {
    std::copy_n(listed_targets.begin() + first, out.size(), out.begin());
    return;
  }
  std::int64_t node = std::ranges::upper_bound(offsets, first) - offsets.begin() - 1;
  for (std::uint64_t done = 0; done < out.size(); ++node) {
    const std::uint64_t end = std::min<std::uint64_t>(offsets[node + 1] - first, out.size());
    // Most nodes drew few edges, and a run of fixed length is quicker to write than one of theirs.
    constexpr std::size_t kRun = 6;
    if (end - done <= kRun && out.size() - done >= kRun) {
      std::fill_n(&out[done], kRun, node);
    } else {
      std::fill(out.begin() + done, out.begin() + end, node);
    }
    done = end;
  }
}

}  // namespace farhop::sample
