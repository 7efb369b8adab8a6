#include "farhop/job/sample_job.hpp"

#include "farhop/core/random.hpp"
#include "farhop/job/batch_writer.hpp"
#include "farhop/job/caching.hpp"
#include "farhop/job/link_times.hpp"
#include "farhop/sample/neighbor_sampler.hpp"

namespace farhop::job {
namespace {

// Keeps the keys of the seeds' order apart from those of the draws.
constexpr std::uint64_t kShuffleStream = 0x73687566666c65;

// Item i is batch i / epochs of epoch i % epochs, so that a queue stays one range.
store::Layout in_every_epoch(store::Layout queues, std::uint64_t epochs) {
  for (store::RowRange& queue : queues) {
    queue.first *= epochs;
    queue.rows *= epochs;
  }
  return queues;
}

Identity identity_of(const SampleJob& job, const shard::Manifest& manifest,
                     std::span<const shard::TensorInfo> tensors) {
  Identity identity = identity_of(manifest, tensors, job.seeds, job.sampling);
  identity.insert({{"--epochs", std::to_string(job.epochs)},
                   {"--shuffle", as_flag(job.shuffle)},
                   {"--no-features", as_flag(!job.node_tensors)}});
  return identity;
}

store::Contents contents_for(const SampleJob& job, const store::Shards& shards) {
  store::Contents contents{.tensors = shards.manifest().tensors()};
  std::erase_if(contents.tensors, [&](const shard::TensorInfo& tensor) {
    return !job.node_tensors && tensor.domain == shard::Domain::kNodes;
  });
  sample::Source::add_needs(contents, shards, job.sampling);
  check_seed_times(job.seeds, job.sampling, shards.manifest());
  return contents;
}

}  // namespace

Report run_job(rma::Cluster& cluster, const SampleJob& job) {
  Run run{cluster, job.run};
  const store::Contents contents =
      cluster.agree_on([&] { return contents_for(job, run.shards()); });
  std::optional<Output> output;
  if (job.output) {
    output.emplace(cluster, *job.output, Output::kSegments,
                   identity_of(job, run.shards().manifest(), contents.tensors));
    if (output->is_finished()) return confirm_finished(run, *output, job.seeds, job.epochs);
  }
  run.load(contents);
  const Seeds seeds{run.store(), job.seeds};
  if (output) {
    // These tell a reader which batches make an epoch, and whether the folder has them all.
    output->begin(seeds, seeds.batches() * job.epochs,
                  {{"epochs", std::to_string(job.epochs)},
                   {"batches_per_epoch", std::to_string(seeds.batches())}});
  }
  const sample::Source source{run.store(), job.sampling};
  doubt_link_times(run, source, seeds, job.sampling);
  const auto cache =
      make_cache(run, tables_for_batches(source), seeds, job.sampling.fanout, job.epochs);
  const rma::Counters claims{cluster, 1};
  WorkQueues queues{cluster, claims, 0, in_every_epoch(seeds.queues(), job.epochs)};

  const auto lane = [&](const Run::Claim& claim) {
    Seeds::Reader reader{seeds};
    sample::NeighborSampler sampler{source};
    BatchWriter writer{run.store(), job.node_tensors};
    while (const auto item = claim()) {
      const sample::BatchKey key{.batch = *item / job.epochs, .epoch = *item % job.epochs};
      const std::uint64_t number = key.epoch * seeds.batches() + key.batch;
      if (output && output->has(number)) continue;
      const std::uint64_t order = make_key(kShuffleStream, job.sampling.seed, key.epoch);
      const sample::Query query =
          job.shuffle ? reader.shuffled_batch(key.batch, order) : reader.batch(key.batch);
      const sample::Batch& batch = sampler.sample(query, job.sampling, key);
      if (output) {
        output->write(number,
                      [&](SegmentFile& file) { writer.write(batch, &file, batch_name(number)); });
      } else {
        writer.write(batch, nullptr, {});
      }
      run.count_batch(batch.sources.size());
    }
  };
  const std::uint64_t total = seeds.size() * job.epochs;
  run.work([&] { run.drain(queues, {"sampling", "seeds", 0, total}, lane); });

  if (output) {
    // A result with no batches is still a folder with a file in it.
    if (total == 0) cluster.agree_on_root([&] { output->write(0, [](auto&) {}); });
    output->commit();
  }
  if (run.was_cut_short()) return run.finish(total, Outcome::kStopped);
  if (output) cluster.agree_on_root([&] { output->publish(); });
  return run.finish(total);
}

}  // namespace farhop::job
