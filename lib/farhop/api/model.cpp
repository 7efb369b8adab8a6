#include "farhop/api/model.hpp"

#include <algorithm>

#include "farhop/api/pool.hpp"
#include "farhop/api/state.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/job/batch_forward.hpp"
#include "farhop/job/predictor.hpp"
#include "farhop/job/request_doubts.hpp"
#include "farhop/job/scores.hpp"
#include "farhop/sample/neighbor_sampler.hpp"

namespace farhop {

struct api::ModelState {
  std::shared_ptr<const StoreState> source;
  std::optional<job::Inference> inference;
  std::optional<sample::Source> lists;
  std::optional<job::RequestDoubts> doubts;
  Pool<sample::NeighborSampler> samplers;
  Pool<job::BatchForward> passes;
};

namespace {

std::string describe(const model::Options& options) {
  return fmt::format(
      "(precision {}, layers '{}', aggregation '{}', activation '{}', edge_weight '{}', layer {}, "
      "no_edge_weight {})",
      options.precision == model::Precision::kFloat32 ? "float32" : "bfloat16", options.layers,
      options.aggregation, options.activation, options.edge_weight, options.layer,
      options.no_edge_weight);
}

Rows forward(api::ModelState& model, const sample::Batch& batch) {
  return model.passes.with(*model.inference, [&](job::BatchForward& pass) {
    const auto rows =
        std::make_shared<api::RowsState>(model.inference->output(), batch.seed_index.size());
    const std::span<const float> outputs = pass.run(batch);
    model.doubts->check_outputs(*model.inference, pass, outputs);
    std::ranges::copy(bytes_of(outputs), rows->bytes.begin());
    return api::Access::make<Rows>(rows);
  });
}

}  // namespace

Model::Model(const Store& store, const std::filesystem::path& file, const model::Options& options)
    : state_{std::make_shared<api::ModelState>()} {
  state_->source = api::Access::state(store);
  const api::StoreState& source = *state_->source;
  const api::Session::Use use{*source.session};
  api::require_same(use.cluster(), describe(options));
  const model::Model model = job::load_model(use.cluster(), file, options);
  use.cluster().agree([&] {
    job::tensors_for(model, file, *source.shards);
    if (source.has_edges && source.store->find("x") != nullptr) return;
    reject("a model needs the edges and the tensor x. Open the store with both.");
  });
  state_->inference.emplace(*source.store, model, model::Workload::kBatches, job::GcnNorm::kGraph);
  state_->lists.emplace(*source.store);
  const Notify& warn = source.session->warn();
  state_->doubts.emplace(warn);
  if (use.cluster().is_root()) job::doubt_edge_weights(model, source.shards->manifest(), warn);
}

std::size_t Model::hops() const { return state_->inference->hops(); }

Rows Model::infer(const Nodes& nodes) const {
  const api::StoreState& source = *state_->source;
  const api::Session::Use use{*source.session};
  const sample::Options walk{.fanout = std::vector(hops(), sample::kEveryEdge)};
  const std::vector<NodeId> seeds = api::find_nodes(source, nodes);
  return state_->samplers.with(*state_->lists, [&](sample::NeighborSampler& sampler) {
    return forward(*state_, sampler.sample({seeds}, walk));
  });
}

Rows Model::infer(const Batch& batch) const {
  const api::Session::Use use{*state_->source->session};
  const api::BatchState& sampled = *api::Access::state(batch);
  api::require_source(sampled, *state_->source);
  if (sampled.batch.hops() != hops()) {
    reject("the batch has {}, but the model has {}. Give the sampler a fanout for each layer.",
           counted(sampled.batch.hops(), "hop"), counted(hops(), "layer"));
  }
  state_->inference->check_sampling(sampled.options);
  return forward(*state_, sampled.batch);
}

std::vector<std::int64_t> Model::predict(const Rows& outputs) const {
  const job::Inference& inference = *state_->inference;
  if (outputs.width() != inference.output().width()) {
    reject("the rows have {}, but the model gives {}. Pass the result of infer.",
           counted(outputs.width(), "value"), inference.output().width());
  }
  return job::Predictor{inference.model(), state_->source->shards->manifest()}.predict(
      outputs.values<float>());
}

std::vector<float> Model::score(const Batch& links) const {
  if (links.edge_label().size() * 2 != links.seed_index().size()) {
    reject("the batch's seeds are nodes, not links. Draw it with sample_links.");
  }
  const Rows ends = infer(links);
  std::vector<float> scores;
  job::score_links(ends.values<float>(), ends.width(), scores);
  return scores;
}

}  // namespace farhop
