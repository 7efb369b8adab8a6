#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "farhop/core/text.hpp"
#include "farhop/job/advance.hpp"
#include "farhop/job/report.hpp"
#include "farhop/job/work_queues.hpp"
#include "farhop/store/store.hpp"

namespace farhop::job {

struct RunOptions {
  io::Path graph;
  int threads = 0;  // 0: OMP_NUM_THREADS, else this rank's fair share of its cores
  store::Holders holders;
  std::optional<rma::Gather> gather;
  std::optional<std::uint64_t> cache_bytes;  // for each host; none: as much as pays
  io::Path report;
  bool overwrite_report = false;  // even a file that is no report
  // Run calls these on rank 0 only. The last may be empty.
  Notify note = [](const std::string&) {};
  Notify warn = [](const std::string&) {};  // that the result may be wrong
  std::function<void(const Advance&)> advance;
};

// What every job on a shard set does: start, load, work on claimed items, and add up the figures.
class Run {
 public:
  // Collective. Reads the manifest, and nothing large.
  Run(rma::Cluster& cluster, RunOptions options);

  rma::Cluster& cluster() const { return cluster_; }
  store::Shards& shards() { return *shards_; }
  const store::Store& store() const { return *store_; }
  int threads() const { return threads_; }
  std::optional<std::uint64_t> cache_bytes() const { return options_.cache_bytes; }
  void note(const std::string& line) const;
  void warn(const std::string& line) const;

  // Collective.
  void load(const store::Contents& contents);
  // Collective. The first call ends the loading time, and each adds to the working time. A stop
  // signal that any rank has caught asks them all to stop.
  void work(const std::function<void()>& step);

  // Collective. Whether a rank has left items unclaimed because of a stop.
  bool was_cut_short() const;

  // Gives the next item, or nothing once all are taken or the job is stopping.
  using Claim = std::function<std::optional<std::uint64_t>()>;
  // Runs `lane` on as many threads as there are to be items in flight, until the queues are empty.
  // `task` says what to show meanwhile.
  void drain(WorkQueues& queues, Advance task, const std::function<void(const Claim&)>& lane);

  void count_batch(std::uint64_t edges);
  void count_edges(std::uint64_t edges) { edges_ += edges; }
  // For rows of tables other than the store's, which are counted already.
  void count_remote_rows(std::uint64_t rows) { figures_.remote_rows += rows; }
  void count_cache(std::uint64_t bytes) { figures_.cache_bytes = bytes; }
  // Collective. Writes the report if one was asked for.
  Report finish(std::uint64_t seeds, Outcome outcome = Outcome::kDone,
                std::optional<Accuracy> accuracy = {});

 private:
  void choose_threads();

  rma::Cluster& cluster_;
  RunOptions options_;
  int threads_ = 1;
  std::optional<store::Shards> shards_;
  std::optional<store::Store> store_;
  RankFigures figures_;
  std::atomic<std::uint64_t> batches_ = 0;
  std::atomic<std::uint64_t> edges_ = 0;
  std::atomic<bool> cut_short_ = false;
};

}  // namespace farhop::job
