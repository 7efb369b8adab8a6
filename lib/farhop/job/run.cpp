#include "farhop/job/run.hpp"

#include <omp.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>

#include "farhop/core/core_pool.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/parallel.hpp"
#include "farhop/core/stop_signal.hpp"
#include "farhop/core/ticker.hpp"
#include "farhop/rma/cores.hpp"
#include "farhop/rma/probe.hpp"

namespace farhop::job {
namespace {

// With rows on other hosts, each core has this many batches, to work on one while the rest wait.
constexpr int kLanesPerCore = 2;
constexpr Seconds kAdvancePeriod{0.5};
constexpr Seconds kRelayPeriod{0.05};

std::uint64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

}  // namespace

Run::Run(rma::Cluster& cluster, RunOptions options)
    : cluster_{cluster}, options_{std::move(options)} {
  choose_threads();
  shards_.emplace(cluster, options_.graph, options_.holders, threads_);
  if (!options_.report.empty())
    cluster.agree_on_root([&] { check_report_path(options_.report, options_.overwrite_report); });
  const std::size_t parts = shards_->manifest().parts.size();
  if (parts < cluster.hosts().size() && options_.holders.ranks + options_.holders.hosts == 0) {
    note(
        fmt::format("warning: {} share {}, so some hold nothing and pull every row. Partition "
                    "into at least as many --parts as hosts.",
                    counted(cluster.hosts().size(), "host"), counted(parts, "shard")));
  }
}

void Run::choose_threads() {
  const rma::Cores cores = rma::find_cores(cluster_);
  threads_ = options_.threads;
  if (threads_ == 0 && std::getenv("OMP_NUM_THREADS") != nullptr) threads_ = omp_get_max_threads();
  std::string warning;
  if (threads_ > cores.usable) {
    warning = fmt::format("{} of rank {} share {}", counted(threads_, "thread"), cluster_.rank(),
                          counted(cores.usable, "core"));
  } else if (threads_ == 0 && cores.left_idle > 0) {
    warning = fmt::format("the launcher's binding gives rank {} {} and leaves {} idle",
                          cluster_.rank(), counted(cores.usable, "core"), cores.left_idle);
  }
  if (threads_ == 0) threads_ = cores.fair_share;
  if (const std::string first = std::ranges::max(cluster_.all_gather(warning)); !first.empty()) {
    note(
        fmt::format("warning: {}. Pass --bind-to none to mpirun or --cpus-per-task to srun, or "
                    "set --threads.",
                    first));
  }
}

void Run::note(const std::string& line) const {
  if (cluster_.is_root()) options_.note(line);
}

void Run::warn(const std::string& line) const {
  if (cluster_.is_root()) options_.warn(line);
}

void Run::load(const store::Contents& contents) {
  rma::choose_gather(cluster_, options_.gather);
  store_.emplace(*shards_, contents);
}

void Run::work(const std::function<void()>& step) {
  cluster_.barrier();
  if (figures_.load_seconds == 0) figures_.load_seconds = cluster_.age();
  const rma::Traffic& traffic = cluster_.traffic();
  const RankFigures before{.remote_rows = store_->remote_rows(),
                           .remote_bytes = traffic.bytes,
                           .round_trips = traffic.round_trips};
  // On a thread of its own, since a rank that has nothing to do must pass a signal on too.
  const auto relay = [&] {
    if (stop_signalled()) cluster_.request_stop();
  };
  relay();
  const Ticker relaying{kRelayPeriod, relay};
  cluster_.agree([&] {
    const Stopwatch watch;
    step();
    figures_.work_seconds += watch.seconds();
  });
  figures_.remote_rows += store_->remote_rows() - before.remote_rows;
  figures_.remote_bytes += traffic.bytes - before.remote_bytes;
  figures_.round_trips += traffic.round_trips - before.round_trips;
}

void Run::drain(WorkQueues& queues, Advance task, const std::function<void(const Claim&)>& lane) {
  const Stopwatch watch;
  std::optional<Ticker> ticker;
  if (cluster_.is_root() && options_.advance && queues.size() > 0) {
    ticker.emplace(kAdvancePeriod, [&] {
      task.fraction = static_cast<double>(queues.claimed()) / static_cast<double>(queues.size());
      task.seconds = watch.seconds();
      options_.advance(task);
    });
  }
  const Claim claim = [&]() -> std::optional<std::uint64_t> {
    if (!cluster_.stop_requested()) return queues.claim();
    cut_short_ = true;
    return std::nullopt;
  };
  const int lanes = cluster_.hosts().size() > 1 ? threads_ * kLanesPerCore : threads_;
  CorePool cores{threads_};
  parallel_for(lanes, lanes, [&](std::size_t) {
    const CorePool::Lease core{cores};
    try {
      lane(claim);
    } catch (...) {
      cluster_.request_stop();
      throw;
    }
  });
}

bool Run::was_cut_short() const {
  return std::ranges::max(cluster_.all_gather_values<int>(cut_short_)) != 0;
}

void Run::count_batch(std::uint64_t edges) {
  ++batches_;
  count_edges(edges);
}

Report Run::finish(std::uint64_t seeds, Outcome outcome, std::optional<Accuracy> accuracy) {
  figures_.threads = threads_;
  figures_.batches = batches_;
  figures_.sampled_edges = edges_;
  figures_.peak_rss_bytes = peak_resident_bytes();
  Report report{.outcome = outcome,
                .ranks = cluster_.all_gather_values(figures_),
                .gather = rma::name_of(cluster_.gather()),
                .seeds = seeds,
                .total_seconds = cluster_.age(),
                .accuracy = accuracy};
  for (int rank = 0; rank < cluster_.size(); ++rank) {
    report.host_of_rank.push_back(cluster_.hosts()[cluster_.host_of(rank)].name);
  }
  if (!options_.report.empty()) {
    cluster_.agree_on_root(
        [&] { write_report(report, options_.report, options_.overwrite_report); });
  }
  return report;
}

}  // namespace farhop::job
