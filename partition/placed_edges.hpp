#pragma once

#include <atomic>
#include <span>

#include "partition/look_ahead.hpp"
#include "partition/numbering.hpp"

namespace farhop::partition {

// Where each node's list starts, by the node's place in the input.
inline Buffer<EdgePosition> starts_in_input_order(const Numbering& numbering,
                                                  std::span<const EdgePosition> offsets) {
  Buffer<EdgePosition> starts(numbering.to_shard.size());
  for (std::size_t node = 0; node < starts.size(); ++node) {
    look_ahead(offsets, numbering.to_shard, node);
    starts[node] = offsets[numbering.to_shard[node]];
  }
  return starts;
}

// The last passes over the edges, one for each array that has a row for each. Once the others are
// over, a pass uses the edges up, which makes room in scratch for what it writes.
class PlacedEdges {
 public:
  PlacedEdges(EdgeList& edges, const Numbering& numbering) : edges_{edges}, numbering_{numbering} {}

  std::uint64_t size() const { return edges_.size(); }
  std::uint64_t input_size() const { return edges_.input_size(); }
  // To be called for every pass before any starts.
  void expect_pass() { ++unfinished_; }

  // Calls visit(position, edge, id). Each node's in-edges get their positions in input order.
  template <class Visit>
  void pass(Visit visit) {
    Buffer<EdgePosition> next = starts_in_input_order(numbering_, numbering_.offsets);
    Buffer<EdgePosition> positions;
    edges_.for_each_block(1, [&](const EdgeBlock& block) {
      positions.resize(block.edges.size());
      for (std::size_t i = 0; i < positions.size(); ++i) {
        look_ahead(next, block.edges, i, &Edge::target);
        positions[i] = next[block.edges[i].target]++;
      }
      for (std::size_t i = 0; i < positions.size(); ++i) {
        look_ahead(numbering_.to_shard, block.edges, i, &Edge::source);
        visit(positions[i], block.edges[i], block.id(i));
      }
      if (unfinished_ == 1) edges_.discard(block);
    });
    --unfinished_;
  }

 private:
  EdgeList& edges_;
  const Numbering& numbering_;
  std::atomic<int> unfinished_ = 0;
};

}  // namespace farhop::partition
