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

}  // namespace

Numbering::Numbering(const Cut& cut, PartId part_count, const Degrees& degrees, bool out_edges)
    : parts(part_count), to_input(cut.part_of.size()) {
  // Hubs above this degree are few, and need no order among themselves.
  constexpr std::uint64_t kHub = 0xffff;
  const Buffer<PartId>& part_of = cut.part_of;
  std::iota(to_input.begin(), to_input.end(), 0);
  sort_by(to_input, kHub + 1,
          [&](NodeId node) { return kHub - std::min(degrees.out[node], kHub); });
  if (!cut.cluster_of.empty()) {
    sort_by(to_input, std::ranges::max(cut.cluster_of) + 1,
            [&](NodeId node) { return cut.cluster_of[node]; });
  }
  sort_by(to_input, part_count, [&](NodeId node) { return part_of[node]; });

  to_shard.resize(to_input.size());
  offsets.assign(to_input.size() + 1, 0);
  for (NodeId number = 0; number < to_input.size(); ++number) {
    const NodeId node = to_input[number];
    to_shard[node] = number;
    offsets[number + 1] = offsets[number] + degrees.in[node];
    parts[part_of[node]].nodes += 1;
    parts[part_of[node]].edges += degrees.in[node];
  }
  if (!out_edges) return;
  out_offsets.assign(to_input.size() + 1, 0);
  for (NodeId number = 0; number < to_input.size(); ++number) {
    out_offsets[number + 1] = out_offsets[number] + degrees.out[to_input[number]];
  }
}

}  // namespace farhop::partition
