// Changes to a batch's edges, once its nodes are found. Each leaves the targets listed.
#pragma once

#include "farhop/sample/batch.hpp"
#include "farhop/sample/links.hpp"
#include "farhop/sample/relabeler.hpp"

namespace farhop::sample {

// Of an edge that was drawn from both its ends, keeps the first draw. The targets must be listed.
void drop_second_draws(EdgeSet& set);

// Adds to each edge type the reverses of its opposite's edges, and keeps each ordered pair of nodes
// once, sorted by target and source. A pair has the id of the first edge that was drawn that way,
// or else of the first reverse; that is -1 if it comes from a type with other ids. As in PyG, a
// type without an opposite keeps the edges that it drew.
void make_bidirectional(Batch& batch, const shard::Types& types);

// Replaces an untyped batch's edges by all that join its nodes, sorted by target and then as in the
// input.
class InducedEdges {
 public:
  // `labels` has numbered the batch's nodes.
  void fill(Batch& batch, const Lists& lists, const Relabeler& labels, const Exclusion& excluded,
            const Options& options);

 private:
  // Appends the positions of the edges to a hub from the batch's nodes.
  void search_hub(const store::NodeRecord& hub, std::span<const NodeId> nodes);
  void keep_candidates(Batch& batch, const Relabeler& labels, const Exclusion& excluded);

  const Lists* lists_ = nullptr;
  Buffer<store::NodeRecord> records_;
  std::vector<EdgePosition> candidates_;
  std::vector<LocalId> candidate_targets_;
  std::vector<EdgePosition> index_rows_;
  store::NodeFetch record_fetch_;
  store::Fetch<EdgePosition> edge_fetch_;
  NeighborSearch search_;
};

}  // namespace farhop::sample
