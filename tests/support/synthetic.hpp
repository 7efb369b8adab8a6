// Shards written straight from lists, so that a test knows every value in them.
#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "farhop/core/random.hpp"
#include "farhop/shard/writer.hpp"
#include "farhop/store/store.hpp"
#include "support/ranks.hpp"

namespace farhop::test {

struct SyntheticGraph {
  // The sources of each node's in-edges. A node's id is its number.
  std::vector<std::vector<NodeId>> sources;
  // Edges have consecutive positions and ids from these on.
  std::uint64_t first_position = 0;
  std::uint64_t first_edge_id = 0;

  static float feature(NodeId node, std::size_t column) { return 10.0F * node + column; }
  static constexpr std::uint64_t kWidth = 5;

  static SyntheticGraph random(NodeId nodes, std::uint64_t most_degree, std::uint64_t seed) {
    Random random{seed};
    SyntheticGraph graph{std::vector<std::vector<NodeId>>(nodes)};
    for (auto& list : graph.sources) {
      list.resize(random.below(most_degree + 1));
      for (NodeId& source : list) source = random.below(nodes);
    }
    return graph;
  }

  void write(const io::Path& folder, std::size_t parts) const {
    shard::Manifest manifest{.parts = std::vector<shard::Part>(parts),
                             .first_edge = first_position};
    std::vector<std::uint64_t> offsets, entries, node_rows, offset_rows, edge_rows;
    std::vector<float> features;
    NodeId node = 0;
    for (std::size_t part = 0; part < parts; ++part) {
      for (; node < sources.size() * (part + 1) / parts; ++node) {
        offsets.push_back(first_position + entries.size() / 2);
        for (const NodeId source : sources[node]) {
          entries.insert(entries.end(), {source, first_edge_id + entries.size() / 2});
        }
        for (std::size_t i = 0; i < kWidth; ++i) features.push_back(feature(node, i));
        ++manifest.parts[part].nodes;
        manifest.parts[part].edges += sources[node].size();
      }
      offsets.push_back(first_position + entries.size() / 2);
      node_rows.push_back(manifest.parts[part].nodes);
      offset_rows.push_back(node_rows.back() + 1);
      edge_rows.push_back(manifest.parts[part].edges);
    }
    std::vector<NodeId> order(sources.size());
    std::iota(order.begin(), order.end(), 0);
    const bool wide = (first_edge_id + entries.size() / 2) >> 32 != 0;
    const std::string x = shard::tensor_array(shard::Domain::kNodes, "x");

    std::filesystem::create_directory(folder);
    shard::Writer writer{
        folder,
        {{shard::kInOffsets, {DType::kUint64}, offset_rows},
         {shard::kInEdges, {wide ? DType::kUint64 : DType::kUint32, {2}}, edge_rows},
         {shard::kInputOrder, {DType::kUint32}, node_rows},
         {shard::kIds, {DType::kInt64}, node_rows},
         {x, {DType::kFloat32, {kWidth}}, node_rows}}};
    const std::vector<std::uint32_t> narrow(entries.begin(), entries.end());
    writer.append(shard::kInOffsets, bytes_of(offsets));
    writer.append(shard::kInEdges, wide ? bytes_of(entries) : bytes_of(narrow));
    writer.append(shard::kInputOrder, bytes_of(order));
    writer.append(shard::kIds, bytes_of(IntegerIds(order.begin(), order.end())));
    writer.append(x, bytes_of(features));
    shard::finish_set(writer, manifest, folder);
  }
};

// Collective. A synthetic graph, open on every rank.
class OpenGraph {
 public:
  OpenGraph(const SyntheticGraph& graph, std::size_t parts, store::Holders holders = {})
      : shards{cluster(), written(graph, parts), holders, 2},
        store{shards, {.tensors = shards.manifest().tensors()}} {}

  store::Shards shards;
  store::Store store;

 private:
  static io::Path written(const SyntheticGraph& graph, std::size_t parts) {
    static int count = 0;
    io::Path folder = shared_folder() / std::to_string(++count);
    cluster().agree_on_root([&] { graph.write(folder, parts); });
    return folder;
  }
};

}  // namespace farhop::test
