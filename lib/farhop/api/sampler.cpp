#include "farhop/api/sampler.hpp"

#include "farhop/api/pool.hpp"
#include "farhop/api/state.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/job/request_doubts.hpp"
#include "farhop/sample/neighbor_sampler.hpp"
#include "farhop/sample/walker.hpp"

namespace farhop {

struct api::SamplerState {
  // `check` refuses bad options.
  SamplerState(const Graph& graph, sample::Options sampling, const sample::WalkOptions& walking,
               const std::function<void()>& check)
      : store{Access::state(graph)}, options{std::move(sampling)}, walk{walking} {
    const Session::Use use{*store->session};
    const auto check_all = [&] {
      check();
      sample::Source::check_store(*store->store, options);
    };
    const auto build = [&] {
      return std::make_shared<sample::Source>(*store->store, options, walk);
    };
    const std::string indexes = sample::Source::describe_indexes(options, walk);
    if (indexes.empty()) {
      check_all();
      source = build();
      return;
    }
    use.cluster().agree(check_all);
    require_same(use.cluster(), indexes);
    std::shared_ptr<const sample::Source>& shared = store->indexes[indexes];
    if (!shared) shared = build();
    source = shared;
  }

  std::shared_ptr<const StoreState> store;
  sample::Options options;
  sample::WalkOptions walk;
  std::shared_ptr<const sample::Source> source;
  Pool<sample::NeighborSampler> samplers;
  Pool<sample::Walker> walkers;
  job::RequestDoubts doubts{store->session->warn()};
};

namespace {

Batch draw(api::SamplerState& state, const Nodes& seeds, const Nodes* targets, BatchKey key,
           std::span<const Time> times) {
  const api::Session::Use use{*state.store->session};
  sample::check_for_seeds(state.options, targets != nullptr);
  const std::vector<NodeId> nodes = api::find_nodes(*state.store, seeds);
  const std::vector<NodeId> ends = api::find_nodes(*state.store, targets ? *targets : Nodes{});
  if (targets != nullptr && ends.size() != nodes.size()) {
    reject("there are {} sources for {} targets. Give a pair for each link.", nodes.size(),
           ends.size());
  }
  const auto keys = times.empty() ? std::vector<sample::Key>{}
                                  : state.source->time_keys(times, nodes.size(), state.options);
  return state.samplers.with(*state.source, [&](sample::NeighborSampler& sampler) {
    const sample::Query query{.nodes = nodes, .targets = ends, .times = keys};
    state.doubts.check_seeds(sampler, *state.source, query, state.options);
    const sample::Batch& batch = sampler.sample(query, state.options, {key.batch, key.epoch});
    return api::Access::make<Batch>(
        std::make_shared<api::BatchState>(state.store, batch, state.options));
  });
}

}  // namespace

NeighborSampler::NeighborSampler(const Graph& graph, const SamplerOptions& options) {
  const sample::Options sampling{.fanout = options.fanout,
                                 .replace = options.replace,
                                 .seed = options.seed,
                                 .strategy = options.strategy,
                                 .weight = options.weight,
                                 .time = options.time,
                                 .before = options.before,
                                 .strictly_before = options.strictly_before,
                                 .disjoint = options.disjoint,
                                 .direction = options.direction,
                                 .subgraph = options.subgraph,
                                 .negatives = options.negatives,
                                 .strict_negatives = options.strict_negatives,
                                 .exclude = options.exclude};
  state_ = std::make_shared<api::SamplerState>(graph, sampling, sample::WalkOptions{}, [&] {
    sample::check_fanout(sampling.fanout);
    sample::check_options(sampling);
  });
}

Batch NeighborSampler::sample(const Nodes& seeds, BatchKey key, std::span<const Time> times) const {
  return draw(*state_, seeds, nullptr, key, times);
}

Batch NeighborSampler::sample_links(const Nodes& sources, const Nodes& targets, BatchKey key,
                                    std::span<const Time> times) const {
  return draw(*state_, sources, &targets, key, times);
}

Walker::Walker(const Graph& graph, const WalkerOptions& options) {
  const sample::Options sampling{
      .seed = options.seed, .weight = options.weight, .direction = options.direction};
  const sample::WalkOptions walk{options.length, options.walks, options.p, options.q,
                                 options.restart};
  state_ = std::make_shared<api::SamplerState>(graph, sampling, walk,
                                               [&] { sample::check_for_walks(sampling, walk); });
}

Walks Walker::walk(const Nodes& seeds, BatchKey key) const {
  const api::Session::Use use{*state_->store->session};
  const std::vector<NodeId> starts = api::find_nodes(*state_->store, seeds);
  return state_->walkers.with(*state_->source, [&](sample::Walker& walker) {
    const auto [nodes, offsets] = sample::PackedWalks{
        walker.walk(starts, state_->options, state_->walk, {key.batch, key.epoch}), state_->walk};
    const auto as_nodes = [](auto ids) { return Nodes{std::move(ids)}; };
    return Walks{std::visit(as_nodes, state_->store->store->ids().ids_of(nodes)), offsets};
  });
}

}  // namespace farhop
