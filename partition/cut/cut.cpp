#include "partition/cut/cut.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "partition/cut/assignment.hpp"
#include "partition/cut/coarsening.hpp"
#include "partition/cut/metis_cut.hpp"
#include "partition/cut/refinement.hpp"
#include "partition/input/seed_list.hpp"

namespace farhop::partition {
namespace {

// In nodes and edges together: METIS takes such a graph in a blink, and in little memory.
constexpr std::uint64_t kSmallGraph = 1 << 18;
// A coarse graph is thinned to the larger of these.
constexpr std::uint64_t kCoarseArcs = 1 << 19;
constexpr std::uint64_t kCoarseArcsPerVertex = 16;

// Seeds first, so that they are spread evenly too.
Buffer<PartId> deal_at_random(const std::vector<bool>& seeds, PartId parts, std::uint64_t seed) {
  Buffer<NodeId> order(seeds.size());
  std::iota(order.begin(), order.end(), 0);
  Random random{make_key(seed)};
  for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random.below(i)]);
  std::ranges::stable_partition(order, [&](NodeId node) { return seeds[node]; });
  Buffer<PartId> part_of(order.size());
  for (NodeId i = 0; i < order.size(); ++i) part_of[order[i]] = i % parts;
  return part_of;
}

Level input_level(const EdgeList& edges, const Degrees& degrees, const std::vector<bool>& seeds,
                  int threads) {
  Level level{{edges, degrees, threads}, Buffer<Load>(seeds.size())};
  for (NodeId node = 0; node < seeds.size(); ++node) {
    level.loads[node] = {.nodes = 1, .seeds = seeds[node] ? 1U : 0U, .edges = degrees.in[node]};
    level.total = level.total + level.loads[node];
  }
  return level;
}

// METIS cuts the last level, and the cut is refined on the way back to the first.
Buffer<PartId> cut_levels(std::vector<Level> levels, const Options& options) {
  const std::uint64_t most_arcs =
      options.method == Method::kMetis
          ? 2 * kMetisLimit
          : std::clamp(kCoarseArcsPerVertex * levels.back().graph.vertices(), kCoarseArcs,
                       kMetisLimit);
  Buffer<PartId> part_of = metis_cut(levels.back(), options.parts, most_arcs, options.seed);
  while (true) {
    refine(levels.back(), part_of, options.parts, make_key(options.seed, levels.size(), 0),
           options.threads);
    levels.pop_back();
    if (levels.empty()) return part_of;
    Buffer<PartId> finer = std::move(levels.back().cluster_of);
    for (NodeId& cluster : finer) cluster = part_of[cluster];
    part_of = std::move(finer);
  }
}

// METIS leaves parts empty or overfull where it can't meet both constraints, as around a hub or
// with few nodes to a part. Nodes with the fewest edges then move to the smallest parts.
void even_out_nodes(std::span<PartId> part_of, const Degrees& degrees, PartId parts) {
  const std::uint64_t share = divide_up(part_of.size(), parts);
  const std::uint64_t most = share + share / 20;
  std::vector<std::uint64_t> sizes(parts);
  for (const PartId part : part_of) ++sizes[part];
  if (std::ranges::min(sizes) > 0 && std::ranges::max(sizes) <= most) return;

  std::vector<NodeId> nodes(part_of.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::stable_sort(nodes, {}, [&](NodeId v) { return degrees.in[v] + degrees.out[v]; });
  // Parts larger than `above` give nodes to those smaller than `below`.
  const auto move_nodes = [&](std::uint64_t above, std::uint64_t below) {
    using Entry = std::pair<std::uint64_t, PartId>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> takers;
    for (PartId part = 0; part < parts; ++part) {
      if (sizes[part] < below) takers.emplace(sizes[part], part);
    }
    for (const NodeId node : nodes) {
      if (takers.empty()) break;
      if (sizes[part_of[node]] <= above) continue;
      const PartId taker = takers.top().second;
      takers.pop();
      --sizes[std::exchange(part_of[node], taker)];
      if (++sizes[taker] < below) takers.emplace(sizes[taker], taker);
    }
  };
  move_nodes(most, most);
  move_nodes(1, 1);
}

}  // namespace

Cut cut_graph(const Graph& graph, const Degrees& degrees, const Options& options) {
  const NodeId nodes = graph.nodes.count;
  const std::uint64_t edges = graph.edges.size();
  const PartId parts = options.parts;
  if (options.method == Method::kMetis && std::max<std::uint64_t>(nodes, edges) > kMetisLimit) {
    reject(
        "METIS cuts graphs of up to {} nodes or edges, and this has {} and {}.\n"
        "Leave out --method metis.",
        with_commas(kMetisLimit), counted(nodes, "node"), counted(edges, "edge"));
  }
  const std::vector<bool> seeds =
      options.balance.empty() ? std::vector<bool>(nodes) : read_seeds(options.balance, graph.nodes);
  Cut cut;
  if (!options.assignment.empty()) {
    cut.part_of = read_assignment(options.assignment, nodes, parts);
  } else if (options.method == Method::kRandom || parts >= nodes) {
    return {deal_at_random(seeds, parts, options.seed)};
  } else if (parts == 1) {
    cut.part_of.assign(nodes, 0);
  }

  // Even where the parts are settled, clusters give the order of nodes within them.
  std::vector<Level> levels;
  levels.push_back(input_level(graph.edges, degrees, seeds, options.threads));
  if (options.method == Method::kMultilevel ||
      (options.method == Method::kAuto && nodes + edges > kSmallGraph)) {
    coarsen(levels, parts, options.seed, options.threads);
  }
  cut.cluster_of = cluster_ranks(levels);
  if (cut.part_of.empty()) {
    cut.part_of = cut_levels(std::move(levels), options);
    even_out_nodes(cut.part_of, degrees, parts);
  }
  return cut;
}

}  // namespace farhop::partition
