#include "farhop/sample/subgraph.hpp"

#include <algorithm>
#include <tuple>

#include "farhop/sample/edge_picker.hpp"

namespace farhop::sample {
namespace {

constexpr std::int64_t kNoEdgeId = -1;
constexpr std::size_t kBlockEdges = 1 << 18;
// Searching a list for a node moves about as many bytes as reading this many of its edges.
constexpr std::uint64_t kEdgesPerSearch = 128;

struct Edge {
  LocalId target;
  LocalId source;
  std::int64_t id;
  EdgePosition position;
  std::size_t order;
};

std::vector<Edge> edges_of(const EdgeSet& set) {
  std::vector<std::int64_t> targets(set.size());
  set.targets(0, targets);
  std::vector<Edge> edges(targets.size());
  for (std::size_t i = 0; i < edges.size(); ++i) {
    edges[i] = {static_cast<LocalId>(targets[i]), set.sources[i], set.edge_ids[i], set.positions[i],
                i};
  }
  return edges;
}

void append(EdgeSet& set, const Edge& edge) {
  set.listed_targets.push_back(edge.target);
  set.sources.push_back(edge.source);
  set.edge_ids.push_back(edge.id);
  set.positions.push_back(edge.position);
}

// Sorts by the key, and keeps the first edge of each.
template <class KeyOf>
void keep_distinct(std::vector<Edge>& edges, KeyOf key_of) {
  std::ranges::sort(edges, {}, [&](const Edge& e) { return std::pair{key_of(e), e.order}; });
  edges.erase(std::ranges::unique(edges, {}, key_of).begin(), edges.end());
}

}  // namespace

void drop_second_draws(EdgeSet& set) {
  std::vector<Edge> edges = edges_of(set);
  // A reverse that --undirected has added shares its id.
  keep_distinct(edges, [](const Edge& edge) { return std::pair{edge.source, edge.id}; });
  std::ranges::sort(edges, {}, &Edge::order);
  for (std::uint64_t& end : set.ends) {
    end = std::ranges::lower_bound(edges, end, {}, &Edge::order) - edges.begin();
  }
  set.clear_edges();
  for (const Edge& edge : edges) append(set, edge);
}

void make_bidirectional(Batch& batch, const shard::Types& types) {
  std::vector<std::vector<Edge>> drawn(batch.edge_sets.size());
  std::ranges::transform(batch.edge_sets, drawn.begin(), edges_of);
  for (TypeIndex type = 0; type < drawn.size(); ++type) {
    EdgeSet& set = batch.edge_sets[type];
    set.ends.clear();
    const std::optional<TypeIndex> opposite = types.opposite_of(type);
    if (!opposite) continue;
    std::vector<Edge> edges = drawn[type];
    const bool shares_ids = opposite == type || types.edge_types[type].reverse;
    for (const Edge& edge : drawn[*opposite]) {
      edges.push_back({edge.source, edge.target, shares_ids ? edge.id : kNoEdgeId, edge.position,
                       edges.size()});
    }
    keep_distinct(edges, [](const Edge& edge) { return std::pair{edge.target, edge.source}; });
    set.clear_edges();
    for (const Edge& edge : edges) {
      append(set, edge);
      if (opposite != type) set.is_borrowed.push_back(edge.order >= drawn[type].size());
    }
  }
}

void InducedEdges::fill(Batch& batch, const Lists& lists, const Relabeler& labels,
                        const Exclusion& excluded, const Options& options) {
  lists_ = &lists;
  const std::span<const NodeId> nodes = batch.node_sets[kOnlyType].nodes;
  EdgeSet& edges = batch.edge_sets[kOnlyType];
  edges.clear_edges();
  edges.ends.clear();
  candidates_.clear();
  candidate_targets_.clear();
  reuse(records_, nodes.size());
  record_fetch_.start(lists_->graph->nodes(), nodes).copy_to(std::span{records_});
  for (LocalId target = 0; target < records_.size(); ++target) {
    const store::NodeRecord list = records_[target];
    if (lists_->by_neighbor && list.degree > kEdgesPerSearch * records_.size()) {
      search_hub(list, nodes);
    } else {
      for (std::uint32_t i = 0; i < list.degree; ++i) candidates_.push_back(list.first_edge + i);
    }
    candidate_targets_.resize(candidates_.size(), target);
    if (candidates_.size() < kBlockEdges && target + 1 < records_.size()) continue;
    keep_candidates(batch, labels, excluded);
    check_edge_count(edges.size(), options);
  }
}

void InducedEdges::search_hub(const store::NodeRecord& hub, std::span<const NodeId> nodes) {
  search_.clear();
  for (const NodeId node : nodes) search_.add(hub, node);
  search_.run(*lists_);
  index_rows_.clear();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (auto [row, end] = search_.found(i); row < end; ++row) {
      index_rows_.push_back(hub.first_edge + row);
    }
  }
  edge_fetch_.start(lists_->by_neighbor.value().places(), index_rows_)
      .for_each([&](auto, Row place) {
        candidates_.push_back(hub.first_edge + *reinterpret_cast<const std::uint32_t*>(place));
      });
  std::ranges::sort(std::span{candidates_}.last(index_rows_.size()));
}

void InducedEdges::keep_candidates(Batch& batch, const Relabeler& labels,
                                   const Exclusion& excluded) {
  lists_->graph->with_entry_type([&]<class Entry>(Entry) {
    edge_fetch_.start(lists_->graph->edges(), candidates_).for_each([&](std::size_t i, Row row) {
      const Entry entry = *reinterpret_cast<const Entry*>(row);
      const auto neighbor = static_cast<NodeId>(entry.source);
      const std::optional<LocalId> source = labels.find(neighbor);
      const LocalId target = candidate_targets_[i];
      const NodeId node = batch.node_sets[kOnlyType].nodes[target];
      if (!source || has_neighbor(excluded.of(node, store::Side::kIn), neighbor)) {
        return;
      }
      append(batch.edge_sets[kOnlyType],
             {target, *source, static_cast<std::int64_t>(entry.id), candidates_[i]});
    });
  });
  candidates_.clear();
  candidate_targets_.clear();
}

}  // namespace farhop::sample
