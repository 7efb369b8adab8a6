#include "farhop/job/infer_job.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/job/batch_forward.hpp"
#include "farhop/job/caching.hpp"
#include "farhop/job/layerwise.hpp"
#include "farhop/job/link_times.hpp"
#include "farhop/job/row_table.hpp"
#include "farhop/job/scores.hpp"
#include "farhop/sample/neighbor_sampler.hpp"

namespace farhop::job {
namespace {

// Exact inference walks the seeds' whole neighbourhoods instead of the graph if there are this few,
// and they draw no more edges than this, nor than a quarter of the graph's.
constexpr std::uint64_t kMostSeedsToWalk = 4096;
constexpr std::uint64_t kMostEdgesToWalk = 1 << 20;

bool is_small_walk(const Run& run, const sample::Source& source, const Seeds& seeds,
                   sample::Options walk) {
  if (seeds.size() > kMostSeedsToWalk) return false;
  walk.most_edges = std::min(kMostEdgesToWalk, run.store().graph().edge_count() / 4);
  bool small = true;
  run.cluster().agree_on_root([&] {
    Seeds::Reader reader{seeds};
    sample::NeighborSampler sampler{source};
    try {
      for (std::uint64_t batch = 0; batch < seeds.batches(); ++batch) {
        walk.most_edges -= sampler.sample(reader.batch(batch), walk).sources.size();
      }
    } catch (const sample::TooLarge&) {
      small = false;
    }
  });
  return run.cluster().broadcast_value(small);
}

Lane batch_lane(Run& run, const sample::Source& source, const Inference& inference,
                const sample::Options& sampling) {
  return [&, sampler = std::make_shared<sample::NeighborSampler>(source),
          forward = std::make_shared<BatchForward>(inference),
          scores = std::vector<float>{}](const sample::Query& seeds, std::uint64_t index) mutable {
    const sample::Batch& batch = sampler->sample(seeds, sampling, {.batch = index});
    run.count_edges(batch.sources.size());
    const std::span<const float> rows = forward->run(batch);
    if (seeds.targets.empty()) return bytes_of(rows);
    return bytes_of(score_links(rows, inference.output().width(), scores));
  };
}

// Each row of the table starts with a node's output.
Lane link_lane(const store::Table& table, const RowType& row) {
  return [&, fetch = std::make_shared<store::NodeFetch>(), rows = std::vector<float>{},
          scores = std::vector<float>{}](const sample::Query& links, std::uint64_t) mutable {
    std::vector<NodeId> ends(links.nodes.begin(), links.nodes.end());
    ends.insert(ends.end(), links.targets.begin(), links.targets.end());
    rows.resize(ends.size() * row.width());
    fetch->start(table, ends, row.bytes()).pack(0, writable_bytes_of(rows));
    return bytes_of(score_links(rows, row.width(), scores));
  };
}

// What the result depends on.
store::Contents inputs_of(const InferJob& job, const model::Model& model,
                          const store::Shards& shards) {
  const bool exact = job.sampling.fanout.empty();
  if (!exact) check_hops(job.sampling.fanout.size(), model.hops());
  store::Contents contents{.tensors = tensors_for(model, job.model, shards)};
  sample::Source::add_needs(contents, shards, job.sampling);
  check_seed_times(job.seeds, job.sampling, shards.manifest());
  if (exact && job.seeds.file.empty()) {
    const DType features = contents.tensors.front().row.dtype;
    contents.later_node_bytes =
        Layerwise::node_bytes(model.plan(model::Workload::kWholeGraph, features)->stages());
  } else if (job.save_as) {
    contents.later_node_bytes = model.output_width() * sizeof(float);
  }
  return contents;
}

void add_classes(store::Contents& contents, const model::Model& model,
                 const shard::Manifest& manifest) {
  if (model.gives_embeddings()) return;
  for (const shard::TensorInfo& tensor : manifest.tensors()) {
    if (tensor.name == "y" && tensor.domain == shard::Domain::kNodes && tensor.row.width() == 1) {
      contents.add(tensor);
    }
  }
}

Identity identity_of(const InferJob& job, const model::Model& model,
                     const shard::Manifest& manifest, std::span<const shard::TensorInfo> tensors) {
  const model::Options& options = job.model_options;
  Identity identity = identity_of(manifest, tensors, job.seeds, job.sampling);
  identity.insert(
      {{"the model", shard::to_hex(model.fingerprint())},
       {"--precision", options.precision == model::Precision::kFloat32 ? "float32" : "bf16"},
       {"--layer", options.layer == 0 ? "" : std::to_string(options.layer)},
       {"--gcn-norm", job.gcn_norm == GcnNorm::kGraph ? "graph" : "batch"},
       {"--class-names", job.class_names ? "on" : ""},
       {"--save-as", job.save_as ? job.save_as->name : ""}});
  return identity;
}

RowType row_of(const Seeds& seeds, const Inference& inference) {
  return seeds.are_links() ? RowType{DType::kFloat32} : inference.output();
}

void warn_of_nan(const Run& run, const Inference& inference, std::uint64_t count,
                 const Seeds& seeds) {
  if (count == 0) return;
  run.warn(nan_warning(count, seeds.size(), find_nan_causes(run.store().shards(), inference),
                       inference));
}

void infer_by_layers(Run& run, const InferJob& job, const Inference& inference, const Seeds& seeds,
                     RowResult& result) {
  Layerwise passes{run, inference, result.output().passes()};
  const store::Table* output = passes.compute();
  if (output != nullptr && seeds.are_links()) {
    result.compute(seeds, row_of(seeds, inference), "scoring",
                   [&] { return link_lane(*output, inference.output()); });
  } else if (output != nullptr && job.format) {
    result.copy(seeds, inference.output(), *output);
  }
  if (output == nullptr || run.was_cut_short()) return passes.save();
  run.count_remote_rows(output->remote_rows());
  if (job.save_as) save_table(run, *job.save_as, inference.output(), *output, result.output());
  if (job.format) return;
  warn_of_nan(run, inference, count_nan_rows(run.shards(), *output, inference.output().width()),
              seeds);
}

void infer_by_batches(Run& run, const InferJob& job, const Inference& inference, const Seeds& seeds,
                      const sample::Source& source, const sample::Options& sampling,
                      RowResult& result) {
  run.cluster().agree([&] { inference.check_sampling(sampling); });
  const auto cache =
      job.sampling.fanout.empty()
          ? nullptr
          : make_cache(run, tables_for_inference(source, inference), seeds, sampling.fanout);
  result.compute(seeds, row_of(seeds, inference), "inferring",
                 [&] { return batch_lane(run, source, inference, sampling); });
  if (job.save_as && !run.was_cut_short()) save_result(run, *job.save_as, seeds, result);
}

// Without a format, only batches leave their rows in `result`.
Report finish(Run& run, const InferJob& job, const Inference& inference, const Seeds& seeds,
              const Predictor& predictor, RowResult& result) {
  std::uint64_t nan_rows = 0;
  const auto count_nan = [&](const sample::Query&, std::span<const std::byte> rows) {
    nan_rows += count_nan_rows(as_floats(rows), result.row().width());
  };
  const Report report = result.finish(seeds, [&](const io::Path& path) -> std::optional<Accuracy> {
    if (job.format) {
      return write_row_table(path, *job.format, run.store(), seeds, result,
                             {seeds.are_links() ? nullptr : &predictor, job.class_names},
                             count_nan);
    }
    if (!job.sampling.fanout.empty()) result.read(seeds, count_nan);
    io::File::create(path).write_at(0, bytes_of(receipt_text(run.shards(), *job.save_as)));
    return std::nullopt;
  });
  warn_of_nan(run, inference, run.cluster().broadcast_value(nan_rows), seeds);
  return report;
}

}  // namespace

Report run_job(rma::Cluster& cluster, const InferJob& job) {
  Run run{cluster, job.run};
  const shard::Manifest& manifest = run.shards().manifest();
  const model::Model model = load_model(cluster, job.model, job.model_options);
  store::Contents contents = cluster.agree_on([&] { return inputs_of(job, model, run.shards()); });
  const Predictor predictor{model, manifest};
  const Notify warn = [&](const std::string& line) { run.warn(line); };
  if (job.class_names) cluster.agree([&] { predictor.require_names(warn); });
  if (job.save_as) prepare_save(run, *job.save_as, job.output);
  RowResult result{run, job.output, identity_of(job, model, manifest, contents.tensors)};
  if (result.output().is_finished()) {
    if (job.save_as) check_still_saved(run, *job.save_as, result.output());
    return confirm_finished(run, result.output(), job.seeds);
  }
  if (job.save_as) check_save_name(run, *job.save_as, result.output());
  run.note(fmt::format("model: {}", model.description()));
  if (model.gives_embeddings() && job.format && job.format != RowFormat::kNpy &&
      !job.seeds.are_links) {
    run.note(kNoteOnEmbeddings);
  }
  doubt_edge_weights(model, manifest, warn);

  if (!job.seeds.are_links) add_classes(contents, model, manifest);
  run.load(contents);
  const Seeds seeds{run.store(), job.seeds};
  result.output().begin(seeds, seeds.batches());
  const sample::Source source{run.store(), job.sampling};
  const bool exact = job.sampling.fanout.empty();
  const sample::Options sampling =
      exact ? sample::Options{std::vector(model.hops(), sample::kEveryEdge)} : job.sampling;
  doubt_link_times(run, source, seeds, sampling);
  const bool by_layers = exact && (job.save_as || !is_small_walk(run, source, seeds, sampling));
  const Inference inference{run.store(), model,
                            by_layers ? model::Workload::kWholeGraph : model::Workload::kBatches,
                            job.gcn_norm};
  if (by_layers) {
    infer_by_layers(run, job, inference, seeds, result);
  } else {
    infer_by_batches(run, job, inference, seeds, source, sampling, result);
  }
  return finish(run, job, inference, seeds, predictor, result);
}

}  // namespace farhop::job
