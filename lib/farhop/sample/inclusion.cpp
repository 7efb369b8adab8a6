#include "farhop/sample/inclusion.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "farhop/sample/draw.hpp"
#include "farhop/sample/relabeler.hpp"
#include "farhop/store/list_fetch.hpp"

namespace farhop::sample {
namespace {

constexpr std::uint64_t kBlockEdges = 1 << 17;

class Analysis {
 public:
  explicit Analysis(const store::Graph& graph) : graph_{graph}, labels_{graph.node_count()} {}

  void start(std::span<const NodeId> seeds, float chance) {
    Buffer<NodeId> labels(seeds.size());
    std::ranges::copy(seeds, labels.begin());
    label(labels);
    for (const LocalId seed : labels) fresh_[seed] = std::min(1.0F, fresh_[seed] + chance);
    result_.included = fresh_;
  }

  void hop(std::int64_t fanout, std::uint64_t most_edges) {
    std::vector<store::NodeRecord> records(result_.nodes.size());
    store::NodeFetch{}.start(graph_.nodes(), result_.nodes).copy_to(std::span{records});
    std::vector<float> edge_chance(records.size());
    std::vector<std::uint64_t> edges(records.size());
    for (std::size_t i = 0; i < records.size(); ++i) {
      edges[i] = result_.degrees[i] = records[i].degree;
      const float draws = fresh_[i] * static_cast<float>(draw_count(edges[i], fanout, false));
      result_.expanded[i] += fresh_[i];
      result_.draws[i] += draws;
      edge_chance[i] = draws / static_cast<float>(std::max<std::uint64_t>(edges[i], 1));
    }

    // Until the end of the hop, fresh_ sums how often each node is expected to be drawn.
    std::ranges::fill(fresh_, 0);
    std::uint64_t pending = 0;
    for (const std::uint32_t node : best_within(edge_chance, edges, most_edges)) {
      runs_.push_back({records[node].first_edge, edges[node]});
      run_chances_.push_back(edge_chance[node]);
      pending += edges[node];
      if (pending >= kBlockEdges) spread(std::exchange(pending, 0));
    }
    spread(pending);
    // A node is expanded once, so only the chance of being found for the first time goes on.
    for (std::size_t i = 0; i < fresh_.size(); ++i) {
      fresh_[i] = (1 - result_.included[i]) * -std::expm1(-fresh_[i]);
      result_.included[i] += fresh_[i];
    }
  }

  Inclusion take() { return std::move(result_); }

 private:
  void label(std::span<std::uint32_t> found) {
    labels_.relabel(found, result_.nodes);
    for (auto* values : {&fresh_, &result_.included, &result_.expanded, &result_.draws}) {
      values->resize(result_.nodes.size());
    }
    result_.degrees.resize(result_.nodes.size());
  }

  void spread(std::uint64_t edges) {
    sources_.resize(edges);
    chances_.resize(edges);
    graph_.with_entry_type([&]<class Entry>(Entry) {
      std::size_t next = 0;
      lists_.for_each<Entry>(graph_.edges(), runs_,
                             [&](std::size_t i, std::span<const Entry> list) {
                               for (const Entry& edge : list) {
                                 sources_[next] = edge.source;
                                 chances_[next++] = run_chances_[i];
                               }
                             });
    });
    label(sources_);
    for (std::size_t i = 0; i < edges; ++i) fresh_[sources_[i]] += chances_[i];
    runs_.clear();
    run_chances_.clear();
  }

  const store::Graph& graph_;
  Relabeler labels_;
  Inclusion result_;
  std::vector<float> fresh_;  // the chance of having been found in the last hop
  store::ListFetch lists_;
  std::vector<store::ListFetch::Run> runs_;
  std::vector<float> run_chances_;
  Buffer<std::uint32_t> sources_;
  Buffer<float> chances_;
};

}  // namespace

Inclusion analyse_inclusion(const store::Graph& graph, std::span<const NodeId> seeds,
                            float seed_chance, std::span<const std::int64_t> fanout,
                            std::uint64_t most_edges) {
  Analysis analysis{graph};
  analysis.start(seeds, seed_chance);
  for (const std::int64_t count : fanout) analysis.hop(count, most_edges);
  return analysis.take();
}

std::vector<std::uint32_t> best_within(std::span<const float> scores,
                                       std::span<const std::uint64_t> costs, std::uint64_t budget) {
  // Positive floats are in the order of their bits, so the top bits serve as a histogram's bins.
  const auto bin_of = [](float score) { return std::bit_cast<std::uint32_t>(score) >> 16; };
  std::vector<std::uint64_t> bins(1 << 15);
  for (std::size_t i = 0; i < scores.size(); ++i) {
    if (scores[i] > 0) bins[bin_of(scores[i])] += costs[i];
  }
  std::size_t last = bins.size() - 1;
  for (; last > 0 && bins[last] <= budget; --last) budget -= bins[last];

  std::vector<std::uint32_t> best;
  for (std::uint32_t i = 0; i < scores.size(); ++i) {
    if (!(scores[i] > 0) || bin_of(scores[i]) < last) continue;
    if (bin_of(scores[i]) == last) {
      if (costs[i] > budget) continue;
      budget -= costs[i];
    }
    best.push_back(i);
  }
  return best;
}

}  // namespace farhop::sample
