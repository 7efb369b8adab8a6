#include "farhop/job/sample_job.hpp"

#include "farhop/job/batch_writer.hpp"
#include "farhop/job/caching.hpp"

namespace farhop::job {

namespace {

store::Cache::Tables tables_read(const store::Store& store) {
  store::Cache::Tables tables{store.graph()};
  if (!store.ids().is_text()) tables.of_nodes.push_back(&store.ids().integer_ids());
  for (const store::Tensor& tensor : store.tensors()) tables.add(tensor);
  return tables;
}

}  // namespace

Report run_job(rma::Cluster& cluster, const SampleJob& job) {
  Run run{cluster, job.run};
  std::optional<Output> output;
  if (job.output) output.emplace(cluster, *job.output, Output::kSegments);

  std::vector<shard::TensorInfo> tensors = run.shards().manifest().tensors();
  std::erase_if(tensors, [&](const shard::TensorInfo& tensor) {
    return !job.node_tensors && tensor.domain == shard::Domain::kNodes;
  });
  run.load({.tensors = tensors});
  const Seeds seeds{run.store(), job.seeds};
  const auto cache = make_cache(run, tables_read(run.store()), seeds, job.sampling.fanout);
  const rma::Counters claims{cluster, 1};
  WorkQueues queues{cluster, claims, 0, seeds.queues()};

  const auto lane = [&](const Run::Claim& claim) {
    store::RangeFetch seed_fetch;
    sample::NeighborSampler sampler{run.store().graph()};
    BatchWriter writer{run.store()};
    while (const auto index = claim()) {
      const sample::Batch& batch =
          sampler.sample(seeds.batch(*index, seed_fetch), job.sampling, {.batch = *index});
      if (output) {
        output->write(*index, [&](auto& file) { writer.write(batch, &file, batch_name(*index)); });
      } else {
        writer.write(batch, nullptr, {});
      }
      run.count_batch(batch.sources.size());
    }
  };
  run.work([&] { run.drain(queues, {"sampling", "seeds", 0, seeds.size()}, lane); });

  if (output) {
    // A result with no batches is still a folder with a file in it.
    if (seeds.size() == 0) cluster.agree_on_root([&] { output->write(0, [](auto&) {}); });
    output->commit();
    cluster.agree_on_root([&] { output->publish(); });
  }
  return run.finish(seeds.size());
}

}  // namespace farhop::job
