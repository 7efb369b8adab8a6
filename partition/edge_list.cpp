#include "partition/edge_list.hpp"

#include <algorithm>

#include "farhop/core/parallel.hpp"
#include "partition/adjacency.hpp"

namespace farhop::partition {

void EdgeList::renumber(std::span<const NodeId> numbers) {
  for (Buffer<Edge>& block : blocks_) {
    for (Edge& edge : block) edge = {numbers[edge.source], numbers[edge.target]};
  }
}

void EdgeList::add_missing_reverses(NodeId nodes, int threads) {
  const Adjacency incoming{*this, nodes, Adjacency::kIncoming, threads};
  reversed_.resize(blocks_.size());
  parallel_for(blocks_.size(), threads, [&](std::size_t block) {
    for (const auto [source, target] : blocks_[block]) {
      reversed_[block].push_back(source != target &&
                                 !std::ranges::binary_search(incoming.of(source), target));
    }
  });
  for (const auto& flags : reversed_) reverses_ += std::count(flags.begin(), flags.end(), true);
}

Degrees::Degrees(const EdgeList& edges, NodeId nodes) : in(nodes), out(nodes) {
  edges.for_each([&](Edge edge, std::uint64_t) {
    ++in[edge.target];
    ++out[edge.source];
  });
}

}  // namespace farhop::partition
