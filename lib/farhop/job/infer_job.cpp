#include "farhop/job/infer_job.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/job/batch_forward.hpp"
#include "farhop/job/layerwise.hpp"
#include "farhop/job/row_result.hpp"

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

void infer_batches(Run& run, const Inference& inference, const Seeds& seeds,
                   const sample::Options& sampling, RowResult& result) {
  result.compute(seeds, inference.output(), "inferring", [&]() -> RowResult::Lane {
    return [&, sampler = std::make_shared<sample::NeighborSampler>(inference.graph()),
            forward = std::make_shared<BatchForward>(inference)](std::span<const NodeId> nodes,
                                                                 std::uint64_t index) {
      const sample::Batch& batch = sampler->sample(nodes, sampling, {.batch = index});
      run.count_edges(batch.sources.size());
      return bytes_of(forward->run(batch));
    };
  });
}

}  // namespace

Report run_job(rma::Cluster& cluster, const InferJob& job) {
  Run run{cluster, job.run};
  const model::Model model = load_model(cluster, job.model);
  const bool exact = job.sampling.fanout.empty();
  store::Store::Contents contents;
  cluster.agree([&] {
    contents.tensors = {features_for(model, job.model, run.shards())};
    if (!exact) check_hops(job.sampling.fanout.size(), model.hops());
  });
  RowResult result{run, job.output};
  run.note(fmt::format("model: {}", model.description()));

  for (const shard::TensorInfo& tensor : run.shards().manifest().tensors()) {
    const bool classes = tensor.domain == shard::Domain::kNodes && tensor.row.width() == 1;
    if (tensor.name == "y" && classes && model.output_width() > 1)
      contents.tensors.push_back(tensor);
  }
  run.load(contents);
  const Seeds seeds{run.store(), job.seeds};
  const sample::Options walk{.fanout = std::vector(model.hops(), sample::kEveryEdge)};

  if (exact && !is_small_walk(run, seeds, walk)) {
    const Inference inference{run.store(), model, model::Workload::kWholeGraph, GcnNorm::kGraph};
    Layerwise layerwise{run, inference};
    const store::Table& output = layerwise.compute();
    const std::uint64_t remote_before = output.remote_rows();
    result.copy(seeds, inference.output(), output);
    run.count_remote_rows(output.remote_rows() - remote_before);
  } else {
    const Inference inference{run.store(), model, model::Workload::kBatches,
                              exact ? GcnNorm::kGraph : job.gcn_norm};
    infer_batches(run, inference, seeds, exact ? walk : job.sampling, result);
  }
  return run.finish(seeds.size(), result.publish(seeds, true));
}

}  // namespace farhop::job
