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
// A large type has this many nodes for each part, and one in this many of all nodes.
constexpr std::uint64_t kLargeTypePerPart = 16;
constexpr std::uint64_t kLargeTypeOneIn = 100;

struct NodeRange {
  NodeId first = 0;
  NodeId count = 0;

  bool holds(NodeId node) const { return node - first < count; }
};

// Type by type and seeds first, so that all of those are spread evenly too.
Buffer<PartId> deal_at_random(const std::vector<bool>& seeds, std::span<const NodeId> starts,
                              PartId parts, std::uint64_t seed) {
  Buffer<NodeId> order(seeds.size());
  std::iota(order.begin(), order.end(), 0);
  Random random{make_key(seed)};
  for (std::size_t type = 0; type + 1 < starts.size(); ++type) {
    const auto own = std::span{order}.subspan(starts[type], starts[type + 1] - starts[type]);
    for (std::size_t i = own.size(); i > 1; --i) std::swap(own[i - 1], own[random.below(i)]);
    std::ranges::stable_partition(own, [&](NodeId node) { return seeds[node]; });
  }
  Buffer<PartId> part_of(order.size());
  for (NodeId i = 0; i < order.size(); ++i) part_of[order[i]] = i % parts;
  return part_of;
}

// The types to balance, largest first. Where only one type has nodes, balancing all nodes does it.
std::vector<NodeRange> large_types(std::span<const NodeId> starts, PartId parts) {
  std::vector<NodeRange> types;
  for (std::size_t type = 0; type + 1 < starts.size(); ++type) {
    const std::uint64_t count = starts[type + 1] - starts[type];
    if (count == starts.back()) return {};
    if (count < kLargeTypePerPart * parts || count * kLargeTypeOneIn < starts.back()) continue;
    types.push_back({starts[type], static_cast<NodeId>(count)});
  }
  std::ranges::stable_sort(types, std::greater{}, &NodeRange::count);
  types.resize(std::min(types.size(), Load::kMostTypes));
  return types;
}

std::vector<bool> seeds_of(const Graph& graph, const Options& options) {
  const std::vector<NodeId> starts = graph.type_starts();
  std::vector<bool> seeds(starts.back());
  if (options.balance.empty()) return seeds;
  const TypeIndex type = graph.types.node_type_called(options.balance_type);
  const std::vector<bool> of_type = read_seeds(options.balance, graph.nodes[type]);
  std::copy(of_type.begin(), of_type.end(), seeds.begin() + starts[type]);
  return seeds;
}

Level input_level(const Graph& graph, const Degrees& degrees, const std::vector<bool>& seeds,
                  std::span<const NodeRange> balanced, int threads) {
  const auto nodes = static_cast<NodeId>(seeds.size());
  Level level{{graph.all_edges(), degrees, graph.scratch, threads}, {nodes, balanced.size()}};
  for (NodeId node = 0; node < nodes; ++node) {
    Load load{{1, degrees.in[node], seeds[node] ? 1U : 0U}};
    for (std::size_t type = 0; type < balanced.size(); ++type) {
      load.kinds[Load::kFirstType + type] = balanced[type].holds(node) ? 1 : 0;
    }
    level.loads.add(node, load);
    level.total = level.total + load;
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
void even_out_nodes(NodeRange range, std::span<PartId> all, const Degrees& degrees, PartId parts) {
  const std::span part_of = all.subspan(range.first, range.count);
  const std::uint64_t share = divide_up(part_of.size(), parts);
  const std::uint64_t most = share + share / 20;
  std::vector<std::uint64_t> sizes(parts);
  for (const PartId part : part_of) ++sizes[part];
  if (std::ranges::min(sizes) > 0 && std::ranges::max(sizes) <= most) return;

  std::vector<NodeId> nodes(part_of.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::stable_sort(nodes, {}, [&](NodeId v) {
    return degrees.in[range.first + v] + degrees.out[range.first + v];
  });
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
  const std::vector<NodeId> starts = graph.type_starts();
  const NodeId nodes = starts.back();
  const std::uint64_t edges = graph.all_edges().size();
  const PartId parts = options.parts;
  if (options.method == Method::kMetis && std::max<std::uint64_t>(nodes, edges) > kMetisLimit) {
    reject(
        "METIS cuts graphs of up to {} nodes or edges, and this has {} and {}.\n"
        "Leave out --method metis.",
        with_commas(kMetisLimit), counted(nodes, "node"), counted(edges, "edge"));
  }
  const std::vector<bool> seeds = seeds_of(graph, options);
  Cut cut;
  if (!options.assignment.empty()) {
    cut.part_of = read_assignment(options.assignment, nodes, parts);
  } else if (options.method == Method::kRandom || parts >= nodes) {
    return {deal_at_random(seeds, starts, parts, options.seed)};
  } else if (parts == 1) {
    cut.part_of.assign(nodes, 0);
  }

  // Even where the parts are settled, clusters give the order of nodes within them.
  const std::vector<NodeRange> balanced = large_types(starts, parts);
  std::vector<Level> levels;
  levels.push_back(input_level(graph, degrees, seeds, balanced, options.threads));
  if (options.method == Method::kMultilevel ||
      (options.method == Method::kAuto && nodes + edges > kSmallGraph)) {
    coarsen(levels, parts, options.seed, options.threads);
  }
  cut.cluster_of = cluster_ranks(levels);
  if (cut.part_of.empty()) {
    cut.part_of = cut_levels(std::move(levels), options);
    for (const NodeRange type : balanced) even_out_nodes(type, cut.part_of, degrees, parts);
    even_out_nodes({0, nodes}, cut.part_of, degrees, parts);
  }
  return cut;
}

}  // namespace farhop::partition
