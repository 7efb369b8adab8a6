// Shards written straight from lists, so that a test knows every value in them.
#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/core/ids.hpp"
#include "farhop/core/random.hpp"
#include "farhop/shard/writer.hpp"

namespace farhop::test {

struct SyntheticGraph {
  // The sources of each node's in-edges. A node's id is its number.
  std::vector<std::vector<NodeId>> sources;
  // Edges have consecutive positions and ids from these on.
  std::uint64_t first_position = 0;
  std::uint64_t first_edge_id = 0;

  static float feature(NodeId node, std::size_t column) { return 10.0F * node + column; }
  static constexpr std::uint64_t kWidth = 12;
  // The edge tensors w and t, by an edge's number from 0. One weight in five is 0.
  static float weight(std::uint64_t edge) { return static_cast<float>(edge * 7 % 5); }
  static std::int64_t time(std::uint64_t edge) {
    return static_cast<std::int64_t>(edge * 37 % 101);
  }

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
    std::vector<shard::Part> sizes(parts);
    std::vector<std::uint64_t> offsets, entries, node_rows, offset_rows, edge_rows;
    std::vector<float> features, weights;
    std::vector<std::int64_t> times;
    NodeId node = 0;
    for (std::size_t part = 0; part < parts; ++part) {
      for (; node < sources.size() * (part + 1) / parts; ++node) {
        offsets.push_back(first_position + entries.size() / 2);
        for (const NodeId source : sources[node]) {
          weights.push_back(weight(entries.size() / 2));
          times.push_back(time(entries.size() / 2));
          entries.insert(entries.end(), {source, first_edge_id + entries.size() / 2});
        }
        for (std::size_t i = 0; i < kWidth; ++i) features.push_back(feature(node, i));
        ++sizes[part].nodes;
        sizes[part].edges += sources[node].size();
      }
      offsets.push_back(first_position + entries.size() / 2);
      node_rows.push_back(sizes[part].nodes);
      offset_rows.push_back(node_rows.back() + 1);
      edge_rows.push_back(sizes[part].edges);
    }
    std::vector<NodeId> order(sources.size());
    std::iota(order.begin(), order.end(), 0);
    const bool wide = (first_edge_id + entries.size() / 2) >> 32 != 0;
    shard::Manifest manifest = shard::untyped_manifest(sizes);
    manifest.first_edge = first_position;
    const shard::Type& nodes = manifest.node_types[kOnlyType];
    const shard::Type& edges = manifest.edge_types[kOnlyType];
    const std::string x = nodes.tensor_array("x");
    const std::string w = edges.tensor_array("w");
    const std::string t = edges.tensor_array("t");

    std::filesystem::create_directory(folder);
    shard::Writer writer{
        folder,
        shard::kUntypedFormat,
        {{edges.array(shard::kInOffsets), {DType::kUint64}, offset_rows},
         {edges.array(shard::kInEdges), {wide ? DType::kUint64 : DType::kUint32, {2}}, edge_rows},
         {nodes.array(shard::kInputOrder), {DType::kUint32}, node_rows},
         {nodes.array(shard::kIds), {DType::kInt64}, node_rows},
         {x, {DType::kFloat32, {kWidth}}, node_rows},
         {w, {DType::kFloat32}, edge_rows},
         {t, {DType::kInt64}, edge_rows}}};
    const std::vector<std::uint32_t> narrow(entries.begin(), entries.end());
    writer.append(edges.array(shard::kInOffsets), bytes_of(offsets));
    writer.append(edges.array(shard::kInEdges), wide ? bytes_of(entries) : bytes_of(narrow));
    writer.append(nodes.array(shard::kInputOrder), bytes_of(order));
    writer.append(nodes.array(shard::kIds), bytes_of(IntegerIds(order.begin(), order.end())));
    writer.append(x, bytes_of(features));
    writer.append(w, bytes_of(weights));
    writer.append(t, bytes_of(times));
    shard::finish_set(writer, manifest, folder);
  }
};

// A model of two layers that takes a synthetic graph's features, such as "gcn" or "sage".
inline io::Path model_file(const std::string& name) {
  return FARHOP_SOURCE_DIR "/tests/data/awkward/models/" + name + ".safetensors";
}

}  // namespace farhop::test
