#pragma once

#include <array>
#include <memory>
#include <span>

#include "farhop/engine/inference.hpp"
#include "farhop/engine/nan_outputs.hpp"
#include "farhop/engine/shared_stage.hpp"
#include "farhop/sample/batch.hpp"

namespace farhop::engine {

// A model's forward pass over a sampled batch. Each stage computes only the rows that the next one
// reads, and the first reads the features where they lie. One thread uses it at a time.
class BatchForward {
 public:
  explicit BatchForward(const Inference& inference, SharedStage* shared = nullptr)
      : inference_{inference}, shared_{shared}, workspace_{inference.plan().make_workspace()} {}

  // The batch has as many hops as the model. Returns a row for each seed as given, which stay until
  // the next call.
  std::span<const float> run(const sample::Batch& batch) {
    return run(batch, inference_.model().gcn_norm());
  }
  std::span<const float> run(const sample::Batch& batch, GcnNorm norm);
  // What the last run read that can make NaN. Its batch must still be there.
  NanCauses nan_causes();
  // Between runs: computes pieces of the shared stage, and returns whether there were any.
  bool help() { return shared_->help(*workspace_); }

 private:
  void read_edge_weights(const sample::Batch& batch);
  float weight_of(std::uint64_t edge) const { return weights_.empty() ? 1 : weights_[edge]; }
  void find_gcn_factors(const sample::Batch& batch);
  model::Neighborhoods neighborhoods(const sample::Batch& batch, model::EdgeRule rule,
                                     std::span<const Row> inputs, std::size_t first,
                                     std::size_t count);

  const Inference& inference_;
  SharedStage* shared_;
  GcnNorm norm_ = GcnNorm::kGraph;  // of this run
  std::unique_ptr<model::Workspace> workspace_;
  store::NodeFetch features_;
  store::NodeFetch factor_fetch_;
  store::Fetch<EdgePosition> weight_fetch_;
  Buffer<model::GcnScales> factors_;
  Buffer<std::byte> stored_weights_;
  Buffer<float> weights_;
  std::array<Buffer<std::byte>, 2> hidden_;
  Buffer<Row> hidden_rows_;
  Buffer<std::uint64_t> offsets_;
  Buffer<Row> sources_;
  Buffer<float> edge_scale_;
  Buffer<float> loop_scale_;
  Buffer<float> output_;
};

}  // namespace farhop::engine
