#include "farhop/store/graph.hpp"

#include <algorithm>

namespace farhop::store {

Graph::Graph(const Shards& shards, const IdMap& ids)
    : nodes_{std::make_unique<Table>(shards.cluster(), shards.node_layout(), sizeof(NodeRecord))} {
  shards.for_own_parts([&](std::size_t part) {
    const RowRange& nodes = shards.node_layout()[part];
    const RowRange& edges = shards.edge_layout()[part];
    Buffer<EdgePosition> offsets(nodes.rows + 1);
    shards.read(shard::kInOffsets, part, writable_bytes_of(offsets));
    bool sound = offsets.front() == edges.first && offsets.back() == edges.end();
    const std::span records = nodes_->part<NodeRecord>(part);
    for (std::size_t i = 0; i < records.size(); ++i) {
      const std::uint64_t degree = offsets[i + 1] - offsets[i];
      sound &= std::in_range<std::uint32_t>(degree);
      records[i] = {offsets[i], static_cast<std::uint32_t>(degree),
                    static_cast<std::uint32_t>(ids.hash_of(nodes.first + i))};
    }
    if (!sound) shards.reject_unsound(shard::kInOffsets, part);
  });

  const auto sources_are_nodes = [&](const Table& edges, std::size_t part) {
    return with_entry_type(edges, [&]<class Entry>(Entry) {
      return std::ranges::all_of(edges.part<const Entry>(part), [nodes = node_count()](Entry edge) {
        return edge.source < nodes;
      });
    });
  };
  edges_ = shards.load(shard::kInEdges, shards.manifest().first_edge, sources_are_nodes);
}

}  // namespace farhop::store
