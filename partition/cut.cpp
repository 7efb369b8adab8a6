#include "partition/cut.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <queue>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "partition/adjacency.hpp"

namespace farhop::partition {
namespace {

// METIS counts in 32 bits, and sees each edge from both ends.
constexpr std::uint64_t kMetisLimit = std::numeric_limits<std::int32_t>::max() / 2;

// Repeats and reverses become weights, so that what METIS minimises is the number of cut edges.
WeightedGraph cleaned_copy(const EdgeList& edges, const Degrees& degrees, int threads) {
  const auto nodes = static_cast<NodeId>(degrees.in.size());
  if (std::max<std::uint64_t>(nodes, edges.size()) > kMetisLimit) {
    reject("METIS cuts graphs of up to {} nodes or edges, and this has {} and {}.\nPass --parts 1.",
           with_commas(kMetisLimit), counted(nodes, "node"), counted(edges.size(), "edge"));
  }
  const Adjacency adjacency{edges, nodes, Adjacency::kBothWays, threads};
  WeightedGraph graph{.offsets = {0}};
  graph.neighbors.reserve(adjacency.neighbors.size());
  graph.edge_weights.reserve(adjacency.neighbors.size());
  for (NodeId node = 0; node < nodes; ++node) {
    NodeId previous = kNoNode;
    for (const NodeId neighbor : adjacency.of(node)) {
      if (std::exchange(previous, neighbor) == neighbor) {
        ++graph.edge_weights.back();
      } else {
        graph.neighbors.push_back(static_cast<std::int32_t>(neighbor));
        graph.edge_weights.push_back(1);
      }
    }
    graph.offsets.push_back(static_cast<std::int32_t>(graph.neighbors.size()));
    graph.vertex_weights.push_back(1);
    graph.vertex_weights.push_back(static_cast<std::int32_t>(degrees.in[node]));
  }
  return graph;
}

// For graphs with nothing to gain from a cut.
std::vector<PartId> deal_in_turn(NodeId nodes, PartId parts) {
  std::vector<PartId> part_of(nodes);
  for (NodeId node = 0; node < nodes; ++node) part_of[node] = node % parts;
  return part_of;
}

// METIS leaves parts empty or overfull where it can't meet both constraints, as around a hub or
// with few nodes to a part. Nodes with the fewest edges then move to the smallest parts.
void even_out_nodes(std::vector<PartId>& part_of, const Degrees& degrees, PartId parts) {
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

std::vector<PartId> cut_graph(const EdgeList& edges, const Degrees& degrees, PartId parts,
                              std::uint64_t seed, int threads) {
  const auto nodes = static_cast<NodeId>(degrees.in.size());
  if (parts == 1 || parts >= nodes) return deal_in_turn(nodes, parts);
  WeightedGraph graph = cleaned_copy(edges, degrees, threads);
  if (graph.neighbors.empty()) return deal_in_turn(nodes, parts);
  std::vector<PartId> part_of = metis_cut(std::move(graph), parts, seed);
  even_out_nodes(part_of, degrees, parts);
  return part_of;
}

}  // namespace farhop::partition
