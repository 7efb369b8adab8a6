#include "partition/cut/coarsening.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "partition/cut/propagation.hpp"

namespace farhop::partition {
namespace {

constexpr int kMostRounds = 10;
constexpr std::uint64_t kSmallEnough = 1 << 18;  // vertices and arcs
// The first clusters also order the shards, and this many rows should fit in a cache.
constexpr double kFirstClusterVertices = 8192;

// METIS needs a good many vertices for each part to balance them.
std::uint64_t fewest_clusters(PartId parts) { return std::max<std::uint64_t>(128, 24ULL * parts); }

class Clusters {
 public:
  Clusters(const Level& level, PartId parts, int threads)
      : graph_{level.graph}, threads_{threads}, labels_(graph_.vertices()), sizes_(labels_.size()) {
    const auto share = [](std::uint64_t part, std::uint64_t whole) {
      return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
    };
    const auto totals = level.total.kinds;
    const auto kinds =
        static_cast<double>((totals[Load::kSeeds] == 0 ? 2 : 3) + level.loads.types());
    for (NodeId vertex = 0; vertex < labels_.size(); ++vertex) {
      const auto load = level.loads[vertex].kinds;
      const double of_graph =
          std::inner_product(load.begin(), load.end(), totals.begin(), 0.0, std::plus{}, share);
      const double size = std::max({of_graph / kinds * static_cast<double>(fewest_clusters(parts)),
                                    share(graph_.length(vertex), Adjacency::kMostPageArcs),
                                    1 / kFirstClusterVertices});
      labels_[vertex] = vertex;
      sizes_[vertex] = static_cast<std::uint32_t>(std::min(size, 1.0) * kFull);
    }
    filled_ = sizes_;
  }

  // Each vertex joins the cluster that most of its arcs lead to, among those with room.
  std::uint64_t grow(std::uint64_t key) {
    return propagate(
        graph_, labels_, Ask::kUnsettled, threads_,
        [&](NodeId vertex, NodeId own, const Tally& tally) {
          return heaviest_label(tally, mix(key + vertex),
                                [&](NodeId label) { return label == own || fits(vertex, label); });
        },
        [&](NodeId vertex, NodeId, NodeId to) { return join(vertex, to); });
  }

  // Isolated vertices, and the leaves of a full cluster, would stay alone at every level. Those
  // that would have joined the same cluster form clusters of their own.
  void group_loners() {
    const auto alone = [&](NodeId vertex) { return filled_[labels_[vertex]] == sizes_[vertex]; };
    Buffer<NodeId> wanted(labels_.size());
    propagate(
        graph_, labels_, Ask::kAll, threads_,
        [&](NodeId vertex, NodeId, const Tally& tally) {
          wanted[vertex] = heaviest_label(tally, 0, [](NodeId) { return true; });
          return kNoNode;
        },
        [](NodeId, NodeId, NodeId) { return false; });
    Buffer<NodeId> open(labels_.size() + 1, kNoNode);
    for (NodeId vertex = 0; vertex < labels_.size(); ++vertex) {
      if (!alone(vertex)) continue;
      NodeId& group = open[std::min(wanted[vertex], graph_.vertices())];
      if (group != kNoNode && join(vertex, group)) labels_[vertex] = group;
      group = labels_[vertex];
    }
  }

  NodeId count() const { return filled_.size() - std::ranges::count(filled_, 0); }

  // Each vertex's cluster, numbered from 0.
  Buffer<NodeId> numbers() && {
    NodeId next = 0;
    for (std::uint32_t& entry : filled_) entry = entry == 0 ? kNoNode : next++;
    for (NodeId& label : labels_) label = filled_[label];
    return std::move(labels_);
  }

 private:
  static constexpr std::uint32_t kFull = 1 << 24;

  bool fits(NodeId vertex, NodeId label) const { return filled_[label] + sizes_[vertex] <= kFull; }
  bool join(NodeId vertex, NodeId label) {
    if (!fits(vertex, label)) return false;
    filled_[labels_[vertex]] -= sizes_[vertex];
    filled_[label] += sizes_[vertex];
    return true;
  }

  const Adjacency& graph_;
  int threads_;
  Buffer<NodeId> labels_;
  Buffer<std::uint32_t> sizes_;   // of vertices, where kFull fills a cluster
  Buffer<std::uint32_t> filled_;  // by label
};

// Returns the number of clusters.
NodeId find_clusters(Level& level, PartId parts, std::uint64_t key, int threads) {
  const NodeId vertices = level.graph.vertices();
  Clusters clusters{level, parts, threads};
  for (int round = 0; round < kMostRounds; ++round) {
    if (clusters.grow(make_key(key, round)) <= vertices / 20) break;
  }
  if (clusters.count() > vertices / 2) clusters.group_loners();
  const NodeId count = clusters.count();
  level.cluster_of = std::move(clusters).numbers();
  return count;
}

}  // namespace

void coarsen(std::vector<Level>& levels, PartId parts, std::uint64_t seed, int threads) {
  while (levels.back().graph.vertices() > 2 * fewest_clusters(parts)) {
    Level& fine = levels.back();
    const NodeId vertices = fine.graph.vertices();
    if (levels.size() > 1 && vertices + fine.graph.arcs() <= kSmallEnough) return;
    const NodeId clusters = find_clusters(fine, parts, make_key(seed, levels.size()), threads);
    if (clusters >= vertices - vertices / 10) return;

    Level coarse{{fine.graph, fine.cluster_of, clusters, threads},
                 Loads{clusters, fine.loads.types()},
                 fine.total};
    for (NodeId vertex = 0; vertex < vertices; ++vertex) {
      coarse.loads.add(fine.cluster_of[vertex], fine.loads[vertex]);
    }
    levels.push_back(std::move(coarse));
  }
}

Buffer<NodeId> cluster_ranks(const std::vector<Level>& levels) {
  if (levels.size() == 1) return {};
  Buffer<NodeId> ranks(levels.back().graph.vertices());
  std::iota(ranks.begin(), ranks.end(), 0);
  for (std::size_t level = levels.size() - 1; level-- > 0;) {
    Buffer<NodeId> finer = levels[level].cluster_of;
    for (NodeId& cluster : finer) cluster = ranks[cluster];
    if (level != 0) {
      Buffer<NodeId> next(ranks.size(), 0);
      for (const NodeId rank : finer) ++next[rank];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), NodeId{0});
      for (NodeId& rank : finer) rank = next[rank]++;
    }
    ranks = std::move(finer);
  }
  return ranks;
}

}  // namespace farhop::partition
