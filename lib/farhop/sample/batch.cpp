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

void Batch::clear() {
  nodes.clear();
  trees.clear();
  given_links = 0;
  link_labels.clear();
  edge_ends.clear();
  offsets.assign(1, 0);
  degrees.clear();
  clear_edges();
}

void Batch::clear_edges() {
  sources.clear();
  positions.clear();
  edge_ids.clear();
  listed_targets.clear();
}

std::vector<std::int64_t> Batch::nodes_per_hop() const { return counts_between(node_ends); }
std::vector<std::int64_t> Batch::edges_per_hop() const { return counts_between(edge_ends); }

void Batch::owners(std::uint64_t first, std::span<std::int64_t> out) const {
  std::copy_n(trees.begin() + first, out.size(), out.begin());
  if (given_links == 0) return;
  for (std::int64_t& tree : out) tree %= static_cast<std::int64_t>(given_links);
}

void Batch::targets(std::uint64_t first, std::span<std::int64_t> out) const {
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
