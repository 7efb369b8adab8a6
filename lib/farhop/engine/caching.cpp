#include "farhop/engine/caching.hpp"

#include <algorithm>

#include "farhop/core/free_memory.hpp"
#include "farhop/engine/inference.hpp"
#include "farhop/rma/host_memory.hpp"
#include "farhop/sample/inclusion.hpp"

namespace farhop::engine {
namespace {

// Asking for one more piece costs about as much time as moving this many bytes.
constexpr float kPieceOverhead = 48;
// The analysis looks at no more seeds than this, and walks at least this many edges a hop.
constexpr std::uint64_t kMostSeeds = 1 << 20;
constexpr std::uint64_t kFewestEdges = 1 << 20;
// Unless a size is asked for, there is a cache only if the job draws this many times the edges that
// the analysis walks in a hop, and it holds only what saves this many times the cost of fetching
// it.
constexpr double kLeastWork = 4;
constexpr float kLeastReturn = 2;

// The batches that this host expects to take are `share` of `batches`.
struct HostBatches {
  std::vector<store::RowRange> batches;
  std::uint64_t count = 0;
  double share = 1;
};

HostBatches expected_batches(const rma::Cluster& cluster, const Seeds& seeds) {
  HostBatches own;
  for (const store::RowRange& queue : seeds.queues()) {
    if (!cluster.is_here(queue.rank)) continue;
    own.batches.push_back(queue);
    own.count += queue.rows;
  }
  if (own.count > 0 && own.count < seeds.batches()) return own;
  return {{{0, seeds.batches(), 0}},
          seeds.batches(),
          static_cast<double>(cluster.host().ranks.size()) / cluster.size()};
}

// Half of what the host holds already, within a quarter of the memory that is left.
std::uint64_t default_budget(const rma::Cluster& cluster, const store::Cache::Tables& tables) {
  const std::uint64_t held =
      tables.graph.nodes().here().rows * tables.row_bytes() +
      tables.graph.edges().here().rows * (tables.list_bytes(1) - tables.list_bytes(0));
  std::uint64_t left = free_memory().bytes;
  if (cluster.host().ranks.size() > 1) left = std::min(left, rma::free_shared_memory());
  return std::min(held / 2, left / 4);
}

double most_draws(const store::Graph& graph, const Seeds& seeds,
                  std::span<const std::int64_t> fanout) {
  const auto edges = static_cast<double>(graph.edge_count());
  const double degree = edges / static_cast<double>(graph.node_count());
  auto frontier = static_cast<double>(std::min(seeds.size(), seeds.batch_size()));
  double draws = 0;
  for (const std::int64_t count : fanout) {
    frontier *= count < 0 ? degree : std::min(degree, static_cast<double>(count));
    draws += frontier;
  }
  return std::min(draws, edges);
}

sample::Inclusion analyse(const store::Graph& graph, const Seeds& seeds,
                          const HostBatches& expected, std::span<const std::int64_t> fanout,
                          std::uint64_t most_edges) {
  const std::uint64_t step = divide_up(expected.count * seeds.batch_size(), kMostSeeds);
  std::vector<NodeId> nodes;
  Seeds::Reader reader{seeds};
  float taken = 0;
  for (const store::RowRange& range : expected.batches) {
    for (std::uint64_t batch = range.first; batch < range.end(); batch += step, ++taken) {
      const sample::Query query = reader.batch(batch);
      std::ranges::copy(query.nodes, std::back_inserter(nodes));
      std::ranges::copy(query.targets, std::back_inserter(nodes));
    }
  }
  return sample::analyse_inclusion(graph, nodes, 1 / taken, fanout, most_edges);
}

store::Cache::Choice choose(const store::Cache::Tables& tables, const sample::Inclusion& inclusion,
                            std::uint64_t budget, float least_score) {
  // Item 2i is node i's rows, and 2i + 1 its list. A score is the traffic saved in a batch for each
  // byte of room.
  const store::Table::Block here = tables.graph.nodes().here();
  const auto row_saving =
      static_cast<float>(tables.row_bytes()) + kPieceOverhead * tables.of_nodes.size();
  const auto draw_saving = static_cast<float>(tables.list_bytes(1) - tables.list_bytes(0)) +
                           kPieceOverhead * (tables.of_edges.size() + 1);
  std::vector<float> scores(2 * inclusion.nodes.size());
  std::vector<std::uint64_t> costs(scores.size());
  const auto offer = [&](std::size_t item, float saving, std::uint64_t bytes) {
    costs[item] = bytes;
    if (bytes > 0 && saving >= least_score * (static_cast<float>(bytes) + kPieceOverhead)) {
      scores[item] = saving / static_cast<float>(bytes);
    }
  };
  for (std::size_t i = 0; i < inclusion.nodes.size(); ++i) {
    if (here.holds(inclusion.nodes[i])) continue;
    offer(2 * i, inclusion.included[i] * row_saving, tables.row_bytes());
    offer(2 * i + 1, inclusion.expanded[i] * kPieceOverhead + inclusion.draws[i] * draw_saving,
          tables.list_bytes(inclusion.degrees[i]));
  }
  store::Cache::Choice choice;
  for (const std::uint32_t item :
       sample::best_within(scores, costs, budget - tables.fixed_bytes())) {
    (item % 2 == 0 ? choice.rows : choice.lists).push_back(inclusion.nodes[item / 2]);
  }
  std::ranges::sort(choice.rows);
  std::ranges::sort(choice.lists);
  return choice;
}

}  // namespace

store::Cache::Tables tables_for_batches(const sample::Source& source) {
  const store::Store& store = source.store();
  store::Cache::Tables tables{store.graph(), {}, source.in_edge_tables()};
  if (!store.ids().is_text()) tables.of_nodes.push_back(&store.ids().integer_ids());
  for (const store::Tensor& tensor : store.tensors()) {
    if (!tensor.writable) tables.add(tensor);
  }
  return tables;
}

store::Cache::Tables tables_for_inference(const sample::Source& source,
                                          const Inference& inference) {
  const store::Store& store = source.store();
  store::Cache::Tables tables{store.graph(), {&inference.features()}, source.in_edge_tables()};
  if (inference.gcn_factors() != nullptr) tables.of_nodes.push_back(inference.gcn_factors());
  for (const store::Tensor& tensor : store.tensors()) {
    if (tensor.domain == shard::Domain::kEdges) tables.add(tensor);
  }
  return tables;
}

std::unique_ptr<store::Cache> make_cache(rma::Cluster& cluster, std::optional<std::uint64_t> asked,
                                         const store::Cache::Tables& tables,
                                         const ExpectedWork& work) {
  if (cluster.hosts().size() == 1 || asked == 0) return nullptr;

  const Seeds& seeds = work.seeds;
  const store::Graph& graph = tables.graph;
  const store::Cache::Choice choice = cluster.agree_on([&]() -> store::Cache::Choice {
    const std::uint64_t budget = asked ? *asked : default_budget(cluster, tables);
    if (cluster.rank() != cluster.host().ranks.front() || graph.nodes().is_all_here() ||
        seeds.size() == 0 || budget <= tables.fixed_bytes()) {
      return {};
    }
    const HostBatches expected = expected_batches(cluster, seeds);
    const double batches = expected.share * static_cast<double>(expected.count * work.epochs);
    const std::uint64_t most_edges =
        std::max({kFewestEdges, graph.edges().here().rows, budget / 8});
    const auto walked = static_cast<double>(std::min(most_edges, graph.edge_count()));
    if (!asked && batches * most_draws(graph, seeds, work.fanout) < kLeastWork * walked) return {};
    return choose(tables, analyse(graph, seeds, expected, work.fanout, most_edges), budget,
                  asked ? 0 : kLeastReturn / static_cast<float>(batches));
  });
  return std::make_unique<store::Cache>(cluster, tables, choice);
}

}  // namespace farhop::engine
