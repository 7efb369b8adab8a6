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

// The arrays behind a Neighborhoods.
struct Edges {
  std::vector<Row> targets;
  std::vector<std::uint64_t> offsets{0};
  std::vector<Row> sources;
  std::vector<float> edge_scale;
  std::vector<float> loop_scale;

  model::Neighborhoods view(std::size_t first, std::size_t count) const {
    return {std::span{targets}.subspan(first, count), std::span{offsets}.subspan(first, count + 1),
            sources, edge_scale, std::span{loop_scale}.subspan(first, count)};
  }
};

inline Edges edges_of(const Graph& graph, const Rows& rows, const Rows& messages, bool loops) {
  const std::vector<double> factors = gcn_factors(graph);
  Edges edges;
  for (std::size_t node = 0; node < graph.size(); ++node) {
    for (const std::size_t source : graph[node]) {
      if (source == node && !loops) continue;
      edges.sources.push_back(messages[source].data());
      edges.edge_scale.push_back(static_cast<float>(factors[node] * factors[source]));
    }
    edges.targets.push_back(rows[node].data());
    edges.offsets.push_back(edges.sources.size());
    edges.loop_scale.push_back(static_cast<float>(factors[node] * factors[node]));
  }
  return edges;
}

inline Rows run_stage(const model::Stage& stage, const Graph& graph, const Rows& rows,
                      Schedule schedule, model::Workspace& workspace) {
  Rows messages;
  for (const auto& row : rows)
    messages.emplace_back(row.data(), row.data() + stage.message_bytes());
  const Edges edges =
      edges_of(graph, rows, messages, stage.edge_rule() == model::EdgeRule::kAsStored);
  const bool uses_edges = stage.edge_rule() != model::EdgeRule::kNone;

  Rows result;
  for (std::size_t first = 0; first < graph.size(); first += schedule.chunk) {
    const std::size_t count = std::min(schedule.chunk, graph.size() - first);
    const model::Neighborhoods nodes = edges.view(first, count);
    std::vector<std::byte> out(count * stage.output_bytes());
    stage.run(uses_edges ? nodes : model::Neighborhoods{nodes.targets}, out.data(), workspace);
    for (std::size_t i = 0; i < out.size(); i += stage.output_bytes()) {
      result.emplace_back(&out[i], &out[i] + stage.output_bytes());
    }
  }
  for (std::size_t node = 0; uses_edges && node < graph.size(); ++node) {
    const std::uint64_t begin = edges.offsets[node];
    const std::uint64_t end = edges.offsets[node + 1];
    if (end - begin <= schedule.piece) continue;
    model::Neighborhoods piece = edges.view(node, 1);
    std::vector<std::uint64_t> offsets{begin, begin};
    while (offsets[1] < end) {
      offsets = {offsets[1], std::min(end, offsets[1] + schedule.piece)};
      piece.offsets = offsets;
      stage.fold_hub(piece, offsets[0] == begin, workspace);
    }
    std::ranges::fill(result[node], std::byte{0x7f});
    stage.finish_hub(piece, result[node].data(), workspace);
  }
  return result;
}

inline Rows forward(const model::Plan& plan, const Graph& graph, Rows rows,
                    Schedule schedule = {}) {
  const auto workspace = plan.make_workspace();
  for (const auto& stage : plan.stages())
    rows = run_stage(*stage, graph, rows, schedule, *workspace);
  return rows;
}

}  // namespace farhop::test
