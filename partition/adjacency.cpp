#include "partition/adjacency.hpp"

#include <algorithm>
#include <numeric>

#include "farhop/core/parallel.hpp"

namespace farhop::partition {
namespace {
constexpr std::uint64_t kNodesPerTask = 4096;
}

Adjacency::Adjacency(const EdgeList& edges, NodeId nodes, Direction direction, int threads)
    : offsets(std::size_t{nodes} + 1) {
  const auto for_each_pair = [&](auto visit) {
    edges.for_each([&](Edge edge, std::uint64_t) {
      if (edge.source == edge.target) return;
      visit(edge.target, edge.source);
      if (direction == kBothWays) visit(edge.source, edge.target);
    });
  };
  for_each_pair([&](NodeId node, NodeId) { ++offsets[node]; });
  // Each list is filled from its end, which leaves its offset at its start.
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  neighbors.resize(offsets.back());
  for_each_pair([&](NodeId node, NodeId neighbor) { neighbors[--offsets[node]] = neighbor; });

  parallel_for(divide_up(nodes, kNodesPerTask), threads, [&](std::size_t task) {
    const std::uint64_t end = std::min<std::uint64_t>(nodes, (task + 1) * kNodesPerTask);
    for (std::uint64_t node = task * kNodesPerTask; node < end; ++node) {
      std::sort(neighbors.data() + offsets[node], neighbors.data() + offsets[node + 1]);
    }
  });
}

}  // namespace farhop::partition
