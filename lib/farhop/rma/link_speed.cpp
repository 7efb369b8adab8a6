#include "farhop/rma/link_speed.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <future>
#include <thread>

#include "farhop/core/clock.hpp"
#include "farhop/core/random.hpp"
#include "farhop/rma/calls.hpp"

namespace farhop::rma {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kRowBytes = 400;
constexpr std::size_t kMostSamples = 1000;
constexpr Seconds kTimeForRows = 50ms;
constexpr Seconds kTimeForPauses = 250ms;
constexpr Seconds kTimeForBulk = 50ms;
constexpr Seconds kTimeForIdling = 300ms;
constexpr Seconds kTimeToSettle = 120ms;
// Long enough for a progress thread to back off, though not to go dormant.
constexpr Seconds kPause = 10ms;
constexpr const char* kTimed = "the link is timed";

template <class Sample>
double median_within(Seconds limit, Sample sample) {
  std::vector<double> samples;
  const Stopwatch watch;
  while (samples.size() < 3 || (samples.size() < kMostSamples && watch.seconds() < limit.count())) {
    samples.push_back(sample());
  }
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

ReadSpeed time_reads(Probe& probe, int owner) {
  const auto row = [&] { return probe.time_read(owner, 1, kRowBytes); };
  // The pauses vary, or each read would meet the owner at the same point of a nap.
  Random random{make_key(owner)};
  const auto after_pauses = [&](const auto& read) {
    return median_within(kTimeForPauses, [&] {
      std::this_thread::sleep_for(kPause + 1us * random.below(2000));
      return read();
    });
  };
  const auto writable_row = [&] { return probe.time_atomic_read(owner, kRowBytes); };
  const auto bulk = [&] { return probe.time_read(owner, 1, Probe::kSliceBytes); };
  return {.seconds = median_within(kTimeForRows, row),
          .seconds_after_pause = after_pauses(row),
          .writable_seconds = after_pauses(writable_row),
          .bytes_per_second = Probe::kSliceBytes / median_within(kTimeForBulk, bulk)};
}

// The threads never sleep or yield, and stop when they are destroyed.
std::vector<std::jthread> keep_busy(int threads) {
  std::vector<std::jthread> workers(threads);
  for (std::jthread& worker : workers) {
    worker = std::jthread{[](const std::stop_token& stop) {
      for (volatile std::uint64_t key = 0; !stop.stop_requested();) key = make_key(key);
    }};
  }
  return workers;
}

// `link` names the same pair on all ranks of its two hosts, and none on other ranks.
void measure_pairs(Cluster& cluster, Probe& probe, int threads, LinkSpeed link,
                   std::vector<LinkSpeed>& links) {
  const int here = cluster.host_of(cluster.rank());
  const bool is_first = cluster.rank() == cluster.host().ranks.front();
  const bool reads = here == link.reader && is_first;
  const auto measure = [&](ReadSpeed& speed, int busy_threads) {
    const std::vector<std::jthread> workers = keep_busy(busy_threads);
    // The owner waits for a call and not in a collective, whose pending request would keep its MPI
    // busier than a job's is.
    std::promise<void> timed;
    cluster.calls().on(kTimed, [&](const std::string&) {
      timed.set_value();
      return "";
    });
    cluster.barrier();
    std::exception_ptr failure;
    if (reads) {
      const int owner = cluster.hosts()[link.owner].ranks.front();
      try {
        speed = time_reads(probe, owner);
      } catch (const Error&) {
        failure = std::current_exception();
      }
      cluster.calls().call(kTimed, std::array{Call{owner}}, Seconds::max());
    } else if (here == link.owner && is_first) {
      timed.get_future().wait();
    }
    cluster.calls().remove(kTimed);
    cluster.agree([&] {
      if (failure) std::rethrow_exception(failure);
    });
  };
  measure(link.idle, 0);
  measure(link.busy, here == link.owner ? threads : 0);
  for (const LinkSpeed& each : cluster.all_gather_values(reads ? link : LinkSpeed{})) {
    if (each.reader >= 0) links.push_back(each);
  }
}

}  // namespace

std::vector<LinkSpeed> measure_links(Cluster& cluster, Probe& probe, int threads) {
  const int last = static_cast<int>(cluster.hosts().size()) - 1;
  const int even = cluster.host_of(cluster.rank()) / 2 * 2;
  std::vector<LinkSpeed> links;
  measure_pairs(cluster, probe, threads, even < last ? LinkSpeed{even, even + 1} : LinkSpeed{},
                links);
  if (last % 2 == 0) measure_pairs(cluster, probe, threads, {last, 0}, links);
  return links;
}

double measure_idle_cpu(Cluster& cluster) {
  cluster.barrier();
  std::this_thread::sleep_for(kTimeToSettle);
  const Stopwatch watch;
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(kTimeForIdling);
  return static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC / watch.seconds();
}

}  // namespace farhop::rma
