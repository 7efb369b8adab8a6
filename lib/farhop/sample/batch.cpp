#include "farhop/sample/batch.hpp"

#include <algorithm>
#include <numeric>

namespace farhop::sample {

std::vector<std::int64_t> Batch::nodes_per_hop() const {
  std::vector<std::int64_t> counts(node_ends.size());
  std::adjacent_difference(node_ends.begin(), node_ends.end(), counts.begin());
  return counts;
}

std::vector<std::int64_t> Batch::edges_per_hop() const {
  std::vector<std::int64_t> counts(hops());
  for (std::size_t hop = 0; hop < hops(); ++hop) {
    counts[hop] = offsets[node_ends[hop]] - offsets[hop == 0 ? 0 : node_ends[hop - 1]];
  }
  return counts;
}

void Batch::targets(std::uint64_t first, std::span<std::int64_t> out) const {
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
