#include "farhop/job/walk_job.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/job/row_result.hpp"
#include "farhop/job/walk_file.hpp"
#include "farhop/sample/walker.hpp"

namespace farhop::job {
namespace {

// A thread holds 12 bytes for each.
constexpr std::uint64_t kMostBatchSteps = 1 << 26;

// Collective. Sums a hash of each edge less that of its reverse, which cancel only in pairs.
bool is_symmetric(const store::Store& store) {
  const store::Graph& graph = store.graph();
  std::atomic<std::uint64_t> own = 0;
  store.shards().for_own_parts([&](std::size_t part) {
    graph.with_entry_type([&]<class Entry>(Entry) {
      const Entry* entry = graph.edges().part<const Entry>(part).data();
      std::uint64_t node = graph.nodes().parts()[part].first;
      std::uint64_t sum = 0;
      for (const store::NodeRecord& list : graph.nodes().part<const store::NodeRecord>(part)) {
        for (const Entry* end = entry + list.degree; entry < end; ++entry) {
          const std::uint64_t source = entry->source;
          sum += mix(source << 32 | node) - mix(node << 32 | source);
        }
        ++node;
      }
      own += sum;
    });
  });
  std::uint64_t total = 0;
  for (const auto sum : store.shards().cluster().all_gather_values(own.load())) total += sum;
  return total == 0;
}

Identity identity_of(const WalkJob& job, const shard::Manifest& manifest,
                     std::span<const shard::TensorInfo> tensors) {
  Identity identity = identity_of(manifest, tensors, job.seeds, job.sampling);
  identity.insert({{"--length", std::to_string(job.walk.length)},
                   {"--walks", std::to_string(job.walk.walks)},
                   {"--p", fmt::to_string(job.walk.p)},
                   {"--q", fmt::to_string(job.walk.q)},
                   {"--restart", fmt::to_string(job.walk.restart)}});
  return identity;
}

Lane walk_lane(Run& run, const sample::Source& source, const WalkJob& job) {
  return [&, walker = std::make_shared<sample::Walker>(source),
          rows = std::make_shared<WalkRows>(run.store().ids(), job.walk.length)](
             const sample::Query& seeds, std::uint64_t batch) {
    const auto nodes = walker->walk(seeds.nodes, job.sampling, job.walk, {.batch = batch});
    run.count_edges(walker->steps());
    return bytes_of(rows->of(nodes));
  };
}

}  // namespace

Report run_job(rma::Cluster& cluster, const WalkJob& job) {
  Run run{cluster, job.run};
  const store::Contents contents = cluster.agree_on([&] {
    store::Contents wanted;
    sample::Source::add_needs(wanted, run.shards(), job.sampling, job.walk);
    return wanted;
  });
  std::optional<RowResult> result;
  if (job.output) {
    result.emplace(run, *job.output, identity_of(job, run.shards().manifest(), contents.tensors));
    if (result->output().is_finished()) {
      return confirm_finished(run, result->output(), job.seeds, job.walk.walks);
    }
  }
  run.load(contents);
  const Seeds seeds{run.store(), job.seeds};
  const RowType row = WalkRows::row_type(job.walk);
  cluster.agree_on_root([&] {
    if (job.output) check_walk_format(job.output->path, run.store().ids());
    if (std::min(seeds.size(), seeds.batch_size()) * row.width() <= kMostBatchSteps) return;
    reject("a batch of these walks is too large. Pass --batch-size {} or less.",
           kMostBatchSteps / row.width());
  });
  if (result) result->output().begin(seeds, seeds.batches());
  if (job.direction_is_default && !is_symmetric(run.store())) {
    run.note(
        "warning: the graph is directed, and these walks go against its edges. To go along them, "
        "as PyG and DGL do, pass --direction out.");
  }
  const sample::Source source{run.store(), job.sampling, job.walk};
  const auto make_lane = [&] { return walk_lane(run, source, job); };

  if (!result) {
    compute_rows(run, seeds, "walking", make_lane, nullptr, row);
    return run.finish(seeds.size(), run.was_cut_short() ? Outcome::kStopped : Outcome::kDone);
  }
  result->compute(seeds, row, "walking", make_lane);
  return result->finish(seeds, [&](const io::Path& path) {
    WalkFile file{path, row_format_of(job.output->path), run.store().ids(),
                  seeds.size() * job.walk.walks, static_cast<std::uint64_t>(job.walk.length)};
    result->read(seeds, [&](const auto&, auto rows) { file.append(rows); });
    file.close();
    return std::nullopt;
  });
}

}  // namespace farhop::job
