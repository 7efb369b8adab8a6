#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "farhop/sample/batch.hpp"
#include "farhop/sample/edge_picker.hpp"
#include "farhop/sample/forest.hpp"
#include "farhop/sample/links.hpp"
#include "farhop/sample/relabeler.hpp"
#include "farhop/sample/subgraph.hpp"

namespace farhop::sample {

// Multi-hop sampling of every kind. Each hop runs in stages (node records, picks, edges, labels),
// so that loads are prefetched, and a uniform one costs two round trips at most. One thread uses it
// at a time; it keeps its buffers between batches.
class NeighborSampler {
 public:
  explicit NeighborSampler(const Source& source);

  // The options must have passed check_for_seeds. The batch stays until the next call.
  const Batch& sample(const Query& seeds, const Options& options, BatchKey key = {});
  // Hands over the last batch without a copy, and takes the other's memory for the next.
  void swap_batch(Batch& other) { std::swap(batch_, other); }

 private:
  // A hop on one side: the nodes from `first_node` drew the edges from `first_edge` on.
  struct Expansion {
    store::Side side;
    std::size_t first_node;
    std::size_t first_edge;
    std::span<std::uint64_t> ends;  // of each node's edges
  };

  // Consecutive edges that one tree drew.
  struct TreeRun {
    std::uint32_t tree;
    std::size_t first;
    std::size_t end;
  };

  void start(const Query& seeds, const Options& options, BatchKey key);
  void find_seed_times(const Query& seeds, std::span<const NodeId> roots, const Options& options);
  void expand(std::size_t hop, store::Side side, const Options& options, std::uint64_t hop_key);
  void read_frontier(std::size_t first, std::size_t end, store::Side side, const Options& options);
  void follow_edges(const Expansion& expansion, bool relabel);
  void drop_excluded(const Expansion& expansion);
  void relabel_by_tree(const Expansion& expansion);
  void list_targets(const Expansion& expansion);

  const Source& source_;
  Batch batch_;
  EdgePicker picker_;
  Relabeler relabeler_;
  Forest forest_;
  LinkEnds link_ends_;
  Exclusion excluded_;
  InducedEdges induced_;
  Buffer<store::NodeRecord> frontier_;
  std::vector<Key> seed_times_;  // one for each tree, or one for all
  Buffer<Key> frontier_times_;
  std::vector<TreeRun> tree_runs_;
  Buffer<EdgePosition> out_positions_;
  store::NodeFetch records_;
  store::Fetch<EdgePosition> entries_;
  store::Fetch<EdgePosition> in_positions_;
};

}  // namespace farhop::sample
