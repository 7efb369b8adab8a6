#include "partition/write/numbering.hpp"

#include <algorithm>
#include <numeric>

namespace farhop::partition {
namespace {

// A stable counting sort. Every key must be below `keys`.
template <class Key>
void sort_by(Buffer<NodeId>& nodes, std::size_t keys, Key key_of) {
  Buffer<NodeId> next(keys, 0);
  for (NodeId node = 0; node < nodes.size(); ++node) ++next[key_of(node)];
  std::exclusive_scan(next.begin(), next.end(), next.begin(), NodeId{0});
  Buffer<NodeId> node_keys(nodes.size());
  std::ranges::transform(nodes, node_keys.begin(), key_of);
  Buffer<NodeId> sorted(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) sorted[next[node_keys[i]]++] = nodes[i];
  nodes = std::move(sorted);
}

// Of the `count` nodes from `first` on.
NodeNumbering number_nodes(NodeId first, NodeId count, const Cut& cut, const Degrees& degrees,
                           PartId parts) {
  // Hubs above this degree are few, and need no order among themselves.
  constexpr std::uint64_t kHub = 0xffff;
  NodeNumbering nodes{std::vector<std::uint64_t>(parts), {}, Buffer<NodeId>(count)};
  if (count == 0) return nodes;
  Buffer<NodeId>& order = nodes.to_input;
  std::iota(order.begin(), order.end(), 0);
  const auto out_degrees = std::span{degrees.out}.subspan(first, count);
  sort_by(order, kHub + 1, [&](NodeId node) { return kHub - std::min(out_degrees[node], kHub); });
  if (!cut.cluster_of.empty()) {
    const auto cluster_of = std::span{cut.cluster_of}.subspan(first, count);
    sort_by(order, std::ranges::max(cluster_of) + 1, [&](NodeId node) { return cluster_of[node]; });
  }
  const auto part_of = std::span{cut.part_of}.subspan(first, count);
  sort_by(order, parts, [&](NodeId node) { return part_of[node]; });

  nodes.to_shard.resize(count);
  for (NodeId number = 0; number < count; ++number) nodes.to_shard[order[number]] = number;
  for (const PartId part : part_of) ++nodes.counts[part];
  return nodes;
}

}  // namespace

Lists::Lists(const NodeNumbering& owners, std::span<const std::uint64_t> lengths)
    : nodes{&owners}, offsets(owners.to_input.size() + 1) {
  offsets[0] = 0;
  for (NodeId number = 0; number < owners.to_input.size(); ++number) {
    offsets[number + 1] = offsets[number] + lengths[owners.to_input[number]];
  }
  std::uint64_t first = 0;
  for (const std::uint64_t count : owners.counts) {
    counts.push_back(offsets[first + count] - offsets[first]);
    first += count;
  }
}

Numbering::Numbering(const Graph& graph, const Cut& cut, const Degrees& degrees,
                     const Options& options) {
  NodeId first = 0;
  for (const NodeIds& ids : graph.nodes) {
    nodes.push_back(number_nodes(first, ids.count, cut, degrees, options.parts));
    first += ids.count;
  }
  const auto add_edges = [&](const shard::EdgeType& type, const Degrees& own) {
    const NodeNumbering& sources = nodes[type.source];
    const NodeNumbering& targets = nodes[type.target];
    edges.push_back({sources, targets, Lists{targets, own.in},
                     options.out_edges ? Lists{sources, own.out} : Lists{}});
  };
  for (std::size_t index = 0; index < graph.edges.size(); ++index) {
    const shard::EdgeType& type = graph.types.edge_types[index];
    if (graph.nodes.size() == 1 && graph.edges.size() == 1) {
      add_edges(type, degrees);
      continue;
    }
    const EdgeUnion alone{{EdgeUnion::Member{&graph.edges[index]}}};
    add_edges(type, {alone, graph.nodes[type.source].count, graph.nodes[type.target].count,
                     options.threads});
  }
}

}  // namespace farhop::partition
