#include "farhop/engine/batch_forward.hpp"

#include <algorithm>
#include <cmath>

namespace farhop::engine {
namespace {

// Targets go to a stage in runs whose lists of addresses stay in the CPU's cache.
constexpr std::size_t kTargetsPerRun = 3072;

}  // namespace

std::span<const float> BatchForward::run(const sample::Batch& batch, GcnNorm norm) {
  norm_ = norm;
  features_.start(inference_.features(), batch.node_sets[kOnlyType].nodes);
  if (inference_.edge_weights() != nullptr) read_edge_weights(batch);
  if (inference_.normalizes()) find_gcn_factors(batch);
  std::span<const Row> inputs = features_.addresses();

  std::size_t hops_left = batch.hops();
  for (const auto& stage : inference_.plan().stages()) {
    if (stage->edge_rule() != model::EdgeRule::kNone) --hops_left;
    const std::size_t targets = batch.node_sets[kOnlyType].ends[hops_left];
    const std::size_t stride = stage->output_bytes();
    std::swap(hidden_[0], hidden_[1]);
    Buffer<std::byte>& out = hidden_[0];
    reuse(out, targets * stride);
    for (std::size_t first = 0; first < targets; first += kTargetsPerRun) {
      const std::size_t count = std::min(kTargetsPerRun, targets - first);
      const auto nodes = neighborhoods(batch, stage->edge_rule(), inputs, first, count);
      std::byte* const rows = out.data() + first * stride;
      shared_ != nullptr ? shared_->run(*stage, nodes, rows, *workspace_)
                         : stage->run(nodes, rows, *workspace_);
    }
    hidden_rows_.resize(targets);
    for (std::size_t i = 0; i < targets; ++i) hidden_rows_[i] = out.data() + i * stride;
    inputs = hidden_rows_;
  }
  // Each stage gets the same buffer in every batch, so that only one grows large.
  if (inference_.plan().stages().size() % 2 != 0) std::swap(hidden_[0], hidden_[1]);

  const std::size_t width = inference_.output().width();
  output_.resize(batch.seed_index.size() * width);
  for (std::size_t i = 0; i < batch.seed_index.size(); ++i) {
    std::memcpy(&output_[i * width], inputs[batch.seed_index[i]], width * sizeof(float));
  }
  return output_;
}

NanCauses BatchForward::nan_causes() {
  NanCauses causes;
  for (const Row row : features_.addresses()) {
    causes.add_features(inference_.feature_type(), {row, inference_.features().row_bytes()});
  }
  causes.add_edge_weights(DType::kFloat32, bytes_of(weights_));
  // The whole graph's degrees also count edges that weren't drawn.
  const auto is_nan = [](const model::GcnScales& scales) { return std::isnan(scales.factor); };
  causes.negative_weights |= !causes.edge_weights && std::ranges::any_of(factors_, is_nan);
  return causes;
}

void BatchForward::read_edge_weights(const sample::Batch& batch) {
  const store::Tensor& tensor = *inference_.edge_weights();
  weights_.resize(batch.edge_sets[kOnlyType].positions.size());
  stored_weights_.resize(weights_.size() * tensor.row.bytes());
  weight_fetch_.start(*tensor.table, batch.edge_sets[kOnlyType].positions).pack(0, stored_weights_);
  convert(tensor.row.dtype, stored_weights_.data(), weights_);
}

void BatchForward::find_gcn_factors(const sample::Batch& batch) {
  factors_.resize(batch.node_sets[kOnlyType].nodes.size());
  if (norm_ == GcnNorm::kGraph) {
    factor_fetch_.start(*inference_.gcn_factors(), batch.node_sets[kOnlyType].nodes).copy_to(std::span{factors_});
    return;
  }
  std::ranges::fill(factors_, model::GcnScales{});
  for (sample::LocalId node = 0; node < batch.edge_sets[kOnlyType].expanded(); ++node) {
    model::GcnDegree degree;
    for (std::uint64_t edge = batch.edge_sets[kOnlyType].offsets[node]; edge < batch.edge_sets[kOnlyType].offsets[node + 1]; ++edge) {
      degree.add(batch.edge_sets[kOnlyType].sources[edge] == node, weight_of(edge));
    }
    factors_[node] = degree.scales();
  }
}

model::Neighborhoods BatchForward::neighborhoods(const sample::Batch& batch, model::EdgeRule rule,
                                                 std::span<const Row> inputs, std::size_t first,
                                                 std::size_t count) {
  const std::span<const Row> targets = inputs.subspan(first, count);
  if (rule == model::EdgeRule::kNone) return {.targets = targets};

  const std::uint64_t first_edge = batch.edge_sets[kOnlyType].offsets[first];
  const std::uint64_t edges = batch.edge_sets[kOnlyType].offsets[first + count] - first_edge;
  offsets_.resize(count + 1);
  sources_.resize(edges);
  if (model::keeps_loops(rule)) {
    for (std::size_t i = 0; i <= count; ++i) offsets_[i] = batch.edge_sets[kOnlyType].offsets[first + i] - first_edge;
    for (std::size_t i = 0; i < edges; ++i) sources_[i] = inputs[batch.edge_sets[kOnlyType].sources[first_edge + i]];
    if (weights_.empty()) return {targets, offsets_, sources_};
    return {targets, offsets_, sources_, std::span{weights_}.subspan(first_edge, edges)};
  }

  const bool normalized = rule == model::EdgeRule::kNormalized;
  edge_scale_.resize(normalized ? edges : 0);
  loop_scale_.resize(normalized ? count : 0);
  std::size_t kept = offsets_[0] = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t target = first + i;
    const auto drawn = batch.edge_sets[kOnlyType].sources_of(target);
    float scale = 0;
    if (normalized) {
      scale = factors_[target].factor;
      loop_scale_[i] = factors_[target].loop_scale;
      // With the whole graph's factors, the draws stand for all of the node's edges.
      if (norm_ == GcnNorm::kGraph && !drawn.empty()) {
        scale *= static_cast<float>(batch.edge_sets[kOnlyType].degrees[target]) / static_cast<float>(drawn.size());
      }
    }
    for (std::uint64_t edge = batch.edge_sets[kOnlyType].offsets[target]; edge < batch.edge_sets[kOnlyType].offsets[target + 1]; ++edge) {
      const sample::LocalId source = batch.edge_sets[kOnlyType].sources[edge];
      if (source == target) continue;
      if (normalized) edge_scale_[kept] = scale * weight_of(edge) * factors_[source].factor;
      sources_[kept++] = inputs[source];
    }
    offsets_[i + 1] = kept;
  }
  sources_.resize(kept);
  if (normalized) edge_scale_.resize(kept);
  return {targets, offsets_, sources_, edge_scale_, loop_scale_};
}

}  // namespace farhop::engine
