#include "farhop/engine/chunk_forward.hpp"

#include <algorithm>
#include <numeric>

namespace farhop::engine {
namespace {

// The most edges in hand at once, and the most bytes that their sources may bring from other hosts.
constexpr std::uint64_t kMostEdges = 1 << 17;
constexpr std::uint64_t kMostPulledBytes = 32 << 20;

}  // namespace

ChunkForward::ChunkForward(const Inference& inference, const model::Stage& stage,
                           const store::Table& input, std::uint64_t input_bytes)
    : inference_{inference},
      stage_{stage},
      input_{input},
      input_bytes_{input_bytes},
      most_edges_{input.is_all_here() ? kMostEdges
                                      : std::min(kMostEdges, divide_up(kMostPulledBytes,
                                                                       stage.message_bytes() + 1))},
      workspace_{inference.plan().make_workspace()} {}

std::uint64_t ChunkForward::run(NodeId first, std::size_t count, std::byte* out) {
  if (stage_.edge_rule() == model::EdgeRule::kNone) {
    start_targets(first, count);
    stage_.run({.targets = target_rows_.addresses()}, out, *workspace_);
    return 0;
  }
  const auto records = records_.get_as<store::NodeRecord>(inference_.graph().nodes(), first, count);
  std::uint64_t total = 0;
  for (std::size_t begin = 0, end = 0; begin < count; begin = end) {
    std::uint64_t edges = records[end++].degree;
    while (end < count && edges + records[end].degree <= most_edges_)
      edges += records[end++].degree;
    std::byte* const rows = out + begin * stage_.output_bytes();
    if (edges > most_edges_) {
      run_hub(first + begin, records[begin], rows);
    } else {
      stage_.run(neighborhoods(first + begin, records.subspan(begin, end - begin)), rows,
                 *workspace_);
    }
    total += edges;
  }
  return total;
}

void ChunkForward::run_hub(NodeId node, store::NodeRecord record, std::byte* out) {
  const EdgePosition end = record.first_edge + record.degree;
  model::Neighborhoods edges;
  for (EdgePosition first = record.first_edge; first < end; first += most_edges_) {
    const store::NodeRecord piece{first,
                                  static_cast<std::uint32_t>(std::min(most_edges_, end - first))};
    edges = neighborhoods(node, {&piece, 1});
    stage_.fold_hub(edges, first == record.first_edge, *workspace_);
  }
  stage_.finish_hub(edges, out, *workspace_);
}

model::Neighborhoods ChunkForward::neighborhoods(NodeId first,
                                                 std::span<const store::NodeRecord> records) {
  start_targets(first, records.size());
  list_sources(first, records);
  source_rows_.start(input_, sources_, stage_.message_bytes());
  if (stage_.edge_rule() == model::EdgeRule::kNormalized) find_scales(first);
  const bool as_stored = stage_.edge_rule() == model::EdgeRule::kWeighted;
  return {target_rows_.addresses(), offsets_, source_rows_.addresses(),
          as_stored ? weights_ : edge_scale_, loop_scale_};
}

void ChunkForward::start_targets(NodeId first, std::size_t count) {
  targets_.resize(count);
  std::iota(targets_.begin(), targets_.end(), first);
  target_rows_.start(input_, targets_, input_bytes_);
}

void ChunkForward::list_sources(NodeId first, std::span<const store::NodeRecord> records) {
  const EdgePosition first_edge = records.front().first_edge;
  const std::uint64_t edges = records.back().first_edge + records.back().degree - first_edge;
  const bool keep_loops = model::keeps_loops(stage_.edge_rule());
  if (stage_.edge_rule() == model::EdgeRule::kNormalized ||
      stage_.edge_rule() == model::EdgeRule::kWeighted) {
    read_edge_weights(first_edge, edges);
  }
  const bool weighted = !weights_.empty();
  sources_.resize(edges);
  offsets_.resize(records.size() + 1);
  std::size_t kept = offsets_[0] = 0;
  inference_.graph().with_entry_type([&]<class Entry>(Entry) {
    const auto entries = entries_.get_as<Entry>(inference_.graph().edges(), first_edge, edges);
    std::uint64_t edge = 0;
    for (std::size_t i = 0; i < records.size(); ++i) {
      const NodeId dropped = keep_loops ? kNoNode : first + i;
      for (const std::uint64_t end = edge + records[i].degree; edge != end; ++edge) {
        if (entries[edge].source == dropped) continue;
        if (weighted) weights_[kept] = weights_[edge];
        sources_[kept++] = entries[edge].source;
      }
      offsets_[i + 1] = kept;
    }
  });
  sources_.resize(kept);
  if (weighted) weights_.resize(kept);
}

void ChunkForward::read_edge_weights(EdgePosition first, std::uint64_t count) {
  const store::Tensor* tensor = inference_.edge_weights();
  if (tensor == nullptr) return;
  weights_.resize(count);
  convert(tensor->row.dtype, stored_weights_.get(*tensor->table, first, count), weights_);
}

void ChunkForward::find_scales(NodeId first) {
  const store::Table& factors = *inference_.gcn_factors();
  source_factors_.start(factors, sources_, sizeof(model::GcnScales::factor));
  const auto own = target_factors_.get_as<model::GcnScales>(factors, first, targets_.size());
  edge_scale_.resize(sources_.size());
  source_factors_.copy_to(std::span{edge_scale_});
  for (std::size_t i = 0; i < weights_.size(); ++i) edge_scale_[i] *= weights_[i];
  loop_scale_.resize(own.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    loop_scale_[i] = own[i].loop_scale;
    for (auto edge = offsets_[i]; edge < offsets_[i + 1]; ++edge)
      edge_scale_[edge] *= own[i].factor;
  }
}

}  // namespace farhop::engine
