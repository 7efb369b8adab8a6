#include "farhop/job/infer_job.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/job/batch_forward.hpp"
#include "farhop/job/caching.hpp"
#include "farhop/job/layerwise.hpp"
#include "farhop/job/row_result.hpp"
#include "farhop/shard/saved.hpp"

namespace farhop::job {
namespace {

// Exact inference walks the seeds' whole neighbourhoods instead of the graph if there are this few,
// and they draw no more edges than this, nor than a quarter of the graph's.
constexpr std::uint64_t kMostSeedsToWalk = 4096;
constexpr std::uint64_t kMostEdgesToWalk = 1 << 20;

bool is_small_walk(const Run& run, const Seeds& seeds, sample::Options walk) {
  if (seeds.size() > kMostSeedsToWalk) return false;
  const store::Graph& graph = run.store().graph();
  walk.most_edges = std::min(kMostEdgesToWalk, graph.edge_count() / 4);
  bool small = true;
  run.cluster().agree_on_root([&] {
    store::RangeFetch fetch;
    sample::NeighborSampler sampler{graph};
    try {
      for (std::uint64_t batch = 0; batch < seeds.batches(); ++batch) {
        walk.most_edges -= sampler.sample(seeds.batch(batch, fetch), walk).sources.size();
      }
    } catch (const sample::TooLarge&) {
      small = false;
    }
  });
  return run.cluster().broadcast_value(small);
}

Lane batch_lane(Run& run, const Inference& inference, const sample::Options& sampling) {
  return [&, sampler = std::make_shared<sample::NeighborSampler>(inference.graph()),
          forward = std::make_shared<BatchForward>(inference)](std::span<const NodeId> nodes,
                                                               std::uint64_t index) {
    const sample::Batch& batch = sampler->sample(nodes, sampling, {.batch = index});
    run.count_edges(batch.sources.size());
    return bytes_of(forward->run(batch));
  };
}

store::Store::Contents contents_for(const InferJob& job, const model::Model& model,
                                    const store::Shards& shards) {
  store::Store::Contents contents{.tensors = tensors_for(model, job.model, shards)};
  for (const shard::TensorInfo& tensor : shards.manifest().tensors()) {
    const bool classes = tensor.domain == shard::Domain::kNodes && tensor.row.width() == 1;
    if (tensor.name == "y" && classes && model.output_width() > 1 && !model.gives_embeddings())
      contents.tensors.push_back(tensor);
  }
  if (job.sampling.fanout.empty() && job.seeds.nodes.empty()) {
    const DType features = contents.tensors.front().row.dtype;
    contents.later_node_bytes =
        Layerwise::node_bytes(model.plan(model::Workload::kWholeGraph, features)->stages());
  }
  return contents;
}

void check_save(Run& run, const SaveAs& save) {
  store::Shards& shards = run.shards();
  shards.open_saved(save.tensor_dir);
  run.cluster().agree_on_root([&] {
    shards.check_new_name(save.name, save.overwrite);
    shard::check_can_save(shards.saved_folder());
  });
}

// Collective. Each row of the table starts with a node's output.
void save_output(Run& run, const std::string& name, const RowType& row, const store::Table& table) {
  run.cluster().agree_on_root([&] {
    store::RangeFetch fetch;
    const auto read = [&](std::uint64_t first, std::span<std::byte> out) {
      const std::uint64_t count = out.size() / row.bytes();
      const Row rows = fetch.get(table, first, count);
      for (std::uint64_t i = 0; i < count; ++i) {
        std::copy_n(rows + i * table.row_bytes(), row.bytes(), &out[i * row.bytes()]);
      }
    };
    shard::save_tensors(run.shards().saved_folder(), run.shards().manifest(),
                        {{{name, row, read}}});
  });
  run.note(fmt::format("saved the tensor {} in {}", name, run.shards().saved_folder()));
}

Identity identity_of(const InferJob& job, const model::Model& model, const store::Shards& shards) {
  const model::Options& options = job.model_options;
  Identity identity = identity_of(shards.manifest(), tensors_for(model, job.model, shards),
                                  job.seeds, job.sampling);
  identity.insert(
      {{"the model", as_checksum(model.fingerprint())},
       {"--precision", options.precision == model::Precision::kFloat32 ? "float32" : "bf16"},
       {"--layer", options.layer == 0 ? "" : std::to_string(options.layer)},
       {"--gcn-norm", job.gcn_norm == GcnNorm::kGraph ? "graph" : "batch"}});
  return identity;
}

}  // namespace

Report run_job(rma::Cluster& cluster, const InferJob& job) {
  Run run{cluster, job.run};
  const model::Model model = load_model(cluster, job.model, job.model_options);
  const bool exact = job.sampling.fanout.empty();
  const store::Store::Contents contents = cluster.agree_on([&] {
    if (!exact) check_hops(job.sampling.fanout.size(), model.hops());
    return contents_for(job, model, run.shards());
  });
  if (job.save_as) check_save(run, *job.save_as);
  std::optional<RowResult> result;
  if (job.output) {
    result.emplace(run, *job.output, identity_of(job, model, run.shards()));
    if (result->output().is_finished()) return confirm_finished(run, result->output(), job.seeds);
  }
  run.note(fmt::format("model: {}", model.description()));

  run.load(contents);
  const Seeds seeds{run.store(), job.seeds};
  if (result) result->output().begin(seeds, seeds.batches());
  const sample::Options sampling =
      exact ? sample::Options{std::vector(model.hops(), sample::kEveryEdge)} : job.sampling;
  const bool layerwise = exact && (job.save_as || !is_small_walk(run, seeds, sampling));
  const Inference inference{run.store(), model,
                            layerwise ? model::Workload::kWholeGraph : model::Workload::kBatches,
                            job.gcn_norm};
  const auto cache =
      exact ? nullptr
            : make_cache(run, tables_for_inference(run.store(), inference), seeds, sampling.fanout);
  const auto make_lane = [&] { return batch_lane(run, inference, sampling); };
  const auto deliver = [&](const store::Table& output) {
    if (result) result->copy(seeds, inference.output(), output);
    if (job.save_as && run.was_cut_short()) return;
    run.count_remote_rows(output.remote_rows());
    if (job.save_as) save_output(run, job.save_as->name, inference.output(), output);
  };

  if (layerwise) {
    Layerwise passes{run, inference,
                     job.save_as ? std::nullopt : std::optional{result->output().passes()}};
    if (const store::Table* output = passes.compute()) deliver(*output);
    if (run.was_cut_short()) passes.save();
  } else if (job.save_as) {
    const store::Table output{cluster, run.shards().node_layout(), inference.output().bytes()};
    compute_rows(run, seeds, "inferring", make_lane, [&](auto nodes, auto, auto rows) {
      store::push_floats(output, nodes,
                         {reinterpret_cast<const float*>(rows.data()), rows.size() / sizeof(float)},
                         store::Update::kReplace);
    });
    deliver(output);
  } else {
    result->compute(seeds, inference.output(), "inferring", make_lane);
  }
  if (job.save_as && run.was_cut_short()) {
    throw rma::AgreedError{
        "stopped by a signal. A run with --save-as saves nothing until it ends."};
  }
  return result ? result->finish(seeds, true) : run.finish(seeds.size());
}

}  // namespace farhop::job
