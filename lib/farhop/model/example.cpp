#include "farhop/model/example.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "farhop/core/fail.hpp"
#include "farhop/model/gcn_norm.hpp"

namespace farhop::model {
namespace {

constexpr double kTolerance = 1e-4;  // of the largest output
constexpr std::size_t kMostNodes = 256;
constexpr std::size_t kMostEdges = 4096;
constexpr std::string_view kCure =
    "The file was altered, or the model does something that the exporter didn't see. Export it "
    "again, and see docs/models.md for what is supported.";

std::string key_of(std::string_view name) { return fmt::format("{}{}", kExportPrefix, name); }

struct InEdge {
  std::size_t source;
  float weight;
};
using Graph = std::vector<std::vector<InEdge>>;

Graph read_graph(Weights& weights, std::size_t nodes) {
  const io::Safetensors& file = weights.file();
  const Shape& shape = weights.shape(key_of("edge_index"), 2);
  const auto reject_graph = [&] { reject("{}: its example is damaged.\n{}", file.path(), kCure); };
  if (nodes > kMostNodes || shape[0] != 2 || shape[1] > kMostEdges) reject_graph();
  const std::size_t edges = shape[1];
  const std::vector<float> ends = file.read_floats(file.tensors().at(key_of("edge_index")));
  const auto is_node = [&](float end) { return end >= 0 && end < static_cast<float>(nodes); };
  if (!std::ranges::all_of(ends, is_node)) reject_graph();
  const std::vector<float> edge_weights = weights.read_or(key_of("edge_weight"), edges, 1);
  Graph graph(nodes);
  for (std::size_t i = 0; i < edges; ++i) {
    graph[static_cast<std::size_t>(ends[edges + i])].push_back(
        {static_cast<std::size_t>(ends[i]), edge_weights[i]});
  }
  return graph;
}

Buffer<std::byte> run_stage(const Stage& stage, const Graph& graph,
                            std::span<const std::byte> input, Workspace& workspace) {
  std::vector<Row> rows;
  std::vector<GcnScales> scales;
  for (std::size_t node = 0; node < graph.size(); ++node) {
    rows.push_back(&input[node * (input.size() / graph.size())]);
    GcnDegree degree;
    for (const InEdge& edge : graph[node]) degree.add(edge.source == node, edge.weight);
    scales.push_back(degree.scales());
  }
  std::vector<std::uint64_t> offsets{0};
  std::vector<Row> sources;
  std::vector<float> edge_scale;
  std::vector<float> loop_scale;
  for (std::size_t node = 0; node < graph.size(); ++node) {
    for (const InEdge& edge : graph[node]) {
      if (edge.source == node && !keeps_loops(stage.edge_rule())) continue;
      sources.push_back(rows[edge.source]);
      edge_scale.push_back(stage.edge_rule() == EdgeRule::kWeighted
                               ? edge.weight
                               : scales[edge.source].factor * edge.weight * scales[node].factor);
    }
    offsets.push_back(sources.size());
    loop_scale.push_back(scales[node].loop_scale);
  }
  Buffer<std::byte> output(graph.size() * stage.output_bytes());
  stage.run({rows, offsets, sources, edge_scale, loop_scale}, output.data(), workspace);
  return output;
}

}  // namespace

std::size_t example_width(const Weights& weights) { return weights.shape(key_of("x"), 2)[1]; }

void check_example(Weights& weights, const Plan& plan) {
  const io::Path& path = weights.file().path();
  const std::size_t nodes = weights.shape(key_of("x"), 2)[0];
  const Shape shape{nodes, plan.stages().back()->output_bytes() / sizeof(float)};
  if (weights.shape(key_of("output")) != shape) {
    reject("{}: its layers don't give the shape of PyG's output on its example.\n{}", path, kCure);
  }
  const Graph graph = read_graph(weights, nodes);
  const std::vector<float> features = weights.read(key_of("x"), {nodes, example_width(weights)});
  const std::vector<float> expected = weights.read(key_of("output"), shape);

  const auto workspace = plan.make_workspace();
  Buffer<std::byte> rows;
  for (const auto& stage : plan.stages()) {
    rows = run_stage(*stage, graph, rows.empty() ? bytes_of(features) : bytes_of(rows), *workspace);
  }
  const auto* const actual = reinterpret_cast<const float*>(rows.data());
  double error = 0;
  double largest = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double difference = std::abs(actual[i] - expected[i]);
    error = std::isnan(difference) ? INFINITY : std::max(error, difference);
    largest = std::max<double>(largest, std::abs(expected[i]));
  }
  if (!std::isfinite(error) || error > kTolerance * largest) {
    reject(
        "{}: its layers don't reproduce PyG's output on its example. They are off by {:.3g}, "
        "and the largest value is {:.3g}.\n{}",
        path, error, largest, kCure);
  }
}

}  // namespace farhop::model
