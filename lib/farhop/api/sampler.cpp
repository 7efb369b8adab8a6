#include "farhop/api/sampler.hpp"

#include "farhop/api/pool.hpp"
#include "farhop/api/state.hpp"
#include "farhop/sample/neighbor_sampler.hpp"

namespace farhop {

struct api::SamplerState {
  std::shared_ptr<const StoreState> source;
  sample::Options options;
  Pool<sample::NeighborSampler> samplers;
};

NeighborSampler::NeighborSampler(const Graph& graph, const SamplerOptions& options)
    : state_{std::make_shared<api::SamplerState>()} {
  sample::check_fanout(options.fanout);
  state_->source = api::Access::state(graph);
  state_->options = {.fanout = options.fanout, .replace = options.replace, .seed = options.seed};
}

Batch NeighborSampler::sample(const Nodes& seeds, BatchKey key) const {
  const api::StoreState& source = *state_->source;
  const api::Session::Use use{*source.session};
  const std::vector<NodeId> nodes = api::find_nodes(source, seeds);
  return state_->samplers.with(source.store->graph(), [&](sample::NeighborSampler& sampler) {
    return api::Access::make<Batch>(std::make_shared<api::BatchState>(
        state_->source,
        sampler.sample(nodes, state_->options, {.batch = key.batch, .epoch = key.epoch})));
  });
}

}  // namespace farhop
