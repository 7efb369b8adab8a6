#pragma once

#include <algorithm>
#include <vector>

#include "farhop/core/random.hpp"
#include "farhop/sample/neighbor_search.hpp"
#include "farhop/sample/query.hpp"

namespace farhop::sample {

// Turns links into the nodes that a batch starts from, with negatives added.
class LinkEnds {
 public:
  explicit LinkEnds(const Source& source) : source_{source} {}

  // All sources and then all targets, each with the given links first. Triplets have no sources of
  // their own. The nodes stay until the next call.
  std::span<const NodeId> of(const Query& links, const SeedTypes& types, const Options& options,
                             std::uint64_t key);

 private:
  // The place in ends_ of a negative's end. The negatives of link i are i, i + given_, and so on.
  std::size_t place_of(std::size_t negative, LinkEnd end) const;
  void draw_pending(std::array<Candidates, 2> candidates, Random& random);
  void keep_real_edges_pending();

  const Source& source_;
  SeedTypes types_;
  std::size_t given_ = 0;
  std::size_t negatives_ = 0;
  bool are_triplets_ = false;
  std::vector<NodeId> ends_;
  std::vector<std::size_t> pending_;                 // negatives that are yet to be drawn
  std::array<std::vector<std::uint64_t>, 2> drawn_;  // places among the candidates
  std::array<store::Fetch<std::uint64_t>, 2> drawn_fetch_;
  std::vector<NodeId> targets_;
  store::NodeFetch fetch_;
  NeighborSearch search_;
};

// Whether an edge type may have the reverses of links of another: it is that one's opposite, or
// where that is in doubt, any that runs the other way.
bool may_hold_reverses(const shard::Types& types, TypeIndex edge_type, TypeIndex links);

// The pairs of nodes whose edges a batch of links leaves out of one edge type.
class Exclusion {
 public:
  void set(const Query& links, bool as_given, bool reversed);

  bool empty() const { return pairs_[0].empty(); }
  // A node and one of its neighbours.
  using Pair = std::pair<NodeId, NodeId>;
  // Those of the node's list on that side, in order.
  std::span<const Pair> of(NodeId node, store::Side side) const;

 private:
  std::array<std::vector<Pair>, 2> pairs_;
};

inline bool has_neighbor(std::span<const Exclusion::Pair> pairs, NodeId neighbor) {
  return std::ranges::binary_search(pairs, neighbor, {}, &Exclusion::Pair::second);
}

}  // namespace farhop::sample
