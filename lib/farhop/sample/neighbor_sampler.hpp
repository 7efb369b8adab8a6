#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "farhop/sample/expansion.hpp"
#include "farhop/sample/subgraph.hpp"

namespace farhop::sample {

// Multi-hop sampling of every kind. A hop expands each node of the last frontier along every edge
// type that ends in its type. It runs in stages (node records, picks, edges, labels), so that loads
// are prefetched, and a uniform one costs two round trips at most, however many types there are.
// One thread uses it at a time; it keeps its buffers between batches.
class NeighborSampler {
 public:
  explicit NeighborSampler(const Source& source);

  // The options must have passed check_for_seeds and Source::require. The batch stays until the
  // next call.
  const Batch& sample(const Query& seeds, const Options& options, BatchKey key = {});
  // Hands over the last batch without a copy, and takes the other's memory for the next.
  void swap_batch(Batch& other) { std::swap(batch_, other); }

 private:
  // The seeds of one node type. They are the roots from `first` on.
  struct Roots {
    TypeIndex type;
    std::size_t first;
    std::span<const NodeId> nodes;
  };

  void start(const Query& seeds, const Options& options, BatchKey key);
  std::span<const NodeId> add_negatives(const Query& links, const Options& options, BatchKey key);
  void exclude(const Query& links, Exclude which);
  void find_seed_times(const Query& seeds, std::span<const Roots> roots, const Options& options);
  void plant(std::span<const Roots> roots, bool disjoint);
  void expand(std::size_t hop, store::Side side, const Options& options, std::uint64_t hop_key);

  const Source& source_;
  const shard::Types& types_;
  Batch batch_;
  std::vector<Labels> labels_;        // by node type
  std::deque<Expansion> expansions_;  // by edge type
  std::vector<std::span<const std::int64_t>> fanouts_;
  std::vector<Key> seed_times_;  // one for each tree, or one for all
  LinkEnds link_ends_;
  InducedEdges induced_;
};

}  // namespace farhop::sample
