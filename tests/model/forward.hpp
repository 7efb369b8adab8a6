// Runs a plan over a whole graph, as a job would.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <vector>

#include "farhop/model/stage.hpp"
#include "model/reference.hpp"

namespace farhop::test {

// Each row is an allocation of its own, so AddressSanitizer sees a read past its end.
using Rows = std::vector<std::vector<std::byte>>;

struct Schedule {
  std::size_t chunk = 1000;                                     // targets in a call
  std::size_t piece = std::numeric_limits<std::size_t>::max();  // more sources make a hub
};

// The arrays behind an InEdges.
struct Edges {
  Edges(const Graph& graph, const model::Reading& reading, const Rows& rows) {
    for (const auto& row : rows)
      messages.emplace_back(row.data(), row.data() + reading.message_bytes);
    const std::vector<double> factors = gcn_factors(graph);
    for (std::size_t node = 0; node < graph.size(); ++node) {
      for (const std::size_t source : graph[node]) {
        if (source == node && !model::keeps_loops(reading.rule)) continue;
        sources.push_back(messages[source].data());
        if (reading.rule != model::EdgeRule::kNormalized) continue;
        edge_scale.push_back(static_cast<float>(factors[node] * factors[source]));
      }
      offsets.push_back(sources.size());
      loop_scale.push_back(static_cast<float>(factors[node] * factors[node]));
    }
  }

  model::InEdges view(std::size_t first, std::size_t count) const {
    return {std::span{offsets}.subspan(first, count + 1), sources, edge_scale,
            std::span{loop_scale}.subspan(first, count)};
  }

  Rows messages;
  std::vector<std::uint64_t> offsets{0};
  std::vector<Row> sources;
  std::vector<float> edge_scale;
  std::vector<float> loop_scale;
};

inline void run_as_hub(const model::Stage& stage, std::span<const Edges> edges, std::size_t node,
                       Row target, std::size_t piece, std::span<std::byte> out,
                       model::Workspace& workspace) {
  for (std::size_t reading = 0; reading < edges.size(); ++reading) {
    model::InEdges in = edges[reading].view(node, 1);
    const std::uint64_t begin = in.offsets[0];
    const std::uint64_t end = in.offsets[1];
    std::vector<std::uint64_t> offsets{begin, begin};
    do {
      offsets = {offsets[1], std::min(end, offsets[1] + piece)};
      in.offsets = offsets;
      stage.fold_hub(target, {reading, in, offsets[0] == begin, offsets[1] == end}, workspace);
    } while (offsets[1] < end);
  }
  std::ranges::fill(out, std::byte{0x7f});
  stage.finish_hub(target, out.data(), workspace);
}

inline Rows run_stage(const model::Stage& stage, std::span<const Row> targets,
                      std::span<const Edges> edges, Schedule schedule,
                      model::Workspace& workspace) {
  Rows result;
  for (std::size_t first = 0; first < targets.size(); first += schedule.chunk) {
    const std::size_t count = std::min(schedule.chunk, targets.size() - first);
    std::vector<model::InEdges> views;
    for (const Edges& each : edges) views.push_back(each.view(first, count));
    std::vector<std::byte> out(count * stage.output_bytes());
    stage.run({targets.subspan(first, count), views}, out.data(), workspace);
    for (std::size_t i = 0; i < out.size(); i += stage.output_bytes()) {
      result.emplace_back(&out[i], &out[i] + stage.output_bytes());
    }
  }
  for (std::size_t node = 0; node < targets.size(); ++node) {
    const auto is_long = [&](const Edges& each) {
      return each.offsets[node + 1] - each.offsets[node] > schedule.piece;
    };
    if (std::ranges::none_of(edges, is_long)) continue;
    run_as_hub(stage, edges, node, targets[node], schedule.piece, result[node], workspace);
  }
  return result;
}

// With a graph for each edge type, and features for each node type. Returns each stage's rows.
inline std::vector<Rows> run_stages(const model::Plan& plan, std::span<const Graph> graphs,
                                    std::span<const Rows> features, Schedule schedule = {}) {
  const auto workspace = plan.make_workspace();
  std::vector<Rows> written;
  const auto rows_of = [&](const model::Input& input) -> const Rows& {
    return input.stage ? written[*input.stage] : features[input.node_type];
  };
  for (const auto& stage : plan.stages()) {
    const model::Wiring& wiring = stage->wiring();
    std::vector<Row> targets(features[wiring.node_type].size());
    for (std::size_t i = 0; wiring.own && i < targets.size(); ++i) {
      targets[i] = rows_of(*wiring.own)[i].data();
    }
    std::vector<Edges> edges;
    edges.reserve(wiring.readings.size());
    for (const model::Reading& reading : wiring.readings) {
      edges.emplace_back(graphs[reading.edge_type], reading, rows_of(reading.sources));
    }
    written.push_back(run_stage(*stage, targets, edges, schedule, *workspace));
  }
  return written;
}

inline Rows forward(const model::Plan& plan, const Graph& graph, const Rows& rows,
                    Schedule schedule = {}) {
  return run_stages(plan, {&graph, 1}, {&rows, 1}, schedule).back();
}

}  // namespace farhop::test
