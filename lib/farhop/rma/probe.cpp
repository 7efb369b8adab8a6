#include "farhop/rma/probe.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "farhop/core/clock.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/random.hpp"
#include "farhop/rma/float_rows.hpp"
#include "farhop/rma/runtime.hpp"

namespace farhop::rma {
namespace {

constexpr std::uint64_t kWord = sizeof(std::uint64_t);

std::uint64_t word_at(int rank, std::uint64_t offset) { return make_key(rank, offset); }

bool is_right(int rank, std::uint64_t offset, std::span<const std::byte> bytes) {
  for (std::uint64_t at = 0; at < bytes.size(); at += kWord) {
    const std::uint64_t expected = word_at(rank, offset + at);
    if (std::memcmp(&bytes[at], &expected, kWord) != 0) return false;
  }
  return true;
}

// One slice a host is enough, and costs no host much room.
std::vector<std::uint64_t> slice_sizes(const Cluster& cluster) {
  std::vector<std::uint64_t> sizes(cluster.size());
  if (cluster.hosts().size() == 1) return sizes;
  for (const Host& host : cluster.hosts()) sizes[host.ranks.front()] = Probe::kSliceBytes;
  return sizes;
}

}  // namespace

Probe::Probe(Cluster& cluster) : window_{cluster, slice_sizes(cluster)} {
  const int rank = cluster.rank();
  for (std::uint64_t offset = 0, end = slice_sizes(cluster)[rank]; offset < end; offset += kWord) {
    const std::uint64_t word = word_at(rank, offset);
    std::memcpy(window_.slice(rank) + offset, &word, kWord);
  }
  cluster.barrier();
}

std::optional<int> Probe::partner() const {
  const Cluster& cluster = window_.cluster();
  const std::vector<Host>& hosts = cluster.hosts();
  if (hosts.size() == 1) return std::nullopt;
  return hosts[(cluster.host_of(cluster.rank()) + 1) % hosts.size()].ranks.front();
}

std::optional<double> Probe::try_read(int rank, std::uint64_t pieces, std::uint64_t bytes) {
  const std::uint64_t stride = kSliceBytes / pieces / kWord * kWord;
  // Other words each time, so that what the last read left can't pass for this one's.
  const std::uint64_t first = ++rounds_ * kWord % (stride - bytes + kWord);
  std::vector<std::uint64_t> places(pieces);
  const Stopwatch watch;
  reads_.reset(window_);
  for (std::uint64_t i = 0; i < pieces; ++i)
    places[i] = reads_.add(rank, first + i * stride, bytes);
  reads_.start();
  reads_.wait();
  const double seconds = watch.seconds();

  for (std::uint64_t i = 0; i < pieces; ++i) {
    if (is_right(rank, first + i * stride, {reads_.data() + places[i], bytes})) continue;
    // MPICH may call a get done too early, and would then write to memory that we have let go.
    window_.flush(rank);
    return std::nullopt;
  }
  return seconds;
}

double Probe::time_read(int rank, std::uint64_t pieces, std::uint64_t bytes) {
  if (const auto seconds = try_read(rank, pieces, bytes)) return *seconds;
  fail_at(rank, "a read from");
}

double Probe::time_atomic_read(int rank, std::uint64_t bytes) {
  const Place place{rank, 0};
  std::vector<float> row(bytes / sizeof(float));
  const Stopwatch watch;
  read_float_rows(window_, {&place, 1}, row);
  const double seconds = watch.seconds();
  if (!is_right(rank, 0, bytes_of(row))) fail_at(rank, "an atomic read from");
  return seconds;
}

void Probe::fail_at(int rank, const char* operation) const {
  fail(
      "{} {} returned wrong bytes.\nThis MPI's one-sided operations are faulty on this network. "
      "Use another MPI or, in Open MPI, choose another component with OMPI_MCA_osc.",
      operation, window_.cluster().name_of(rank));
}

std::string Probe::component() const { return window_.exposed().component; }

std::vector<double> Probe::try_on_hosts(Gather gather) {
  constexpr std::uint64_t kPieces = 2048;
  constexpr double kWrong = -1;
  Cluster& cluster = window_.cluster();
  cluster.set_gather(gather);
  // One rank a host measures, so that none is disturbed.
  double best = std::numeric_limits<double>::infinity();
  cluster.agree([&] {
    if (cluster.rank() != cluster.host().ranks.front()) return;
    const int owner = partner().value();
    if (!try_read(owner, 1, kPieces * kWord)) best = kWrong;
    for (int round = 0; round < 3 && best != kWrong; ++round) {
      best = std::min(best, try_read(owner, kPieces, kWord).value_or(kWrong));
    }
  });
  std::vector<double> times = cluster.all_gather_values(best);
  std::erase_if(times, [](double time) { return std::isinf(time); });
  if (std::ranges::count(times, kWrong) != 0) times.clear();
  return times;
}

// Where gets are faulty, so may be the puts and counters that jobs use however they gather.
void Probe::require_sound_writes() {
  Cluster& cluster = window_.cluster();
  const bool writes = cluster.rank() == cluster.host().ranks.front();
  const int owner = partner().value();
  cluster.agree([&] {
    if (!writes) return;
    const std::uint64_t word = word_at(owner, 0);
    const std::uint64_t one_more = word + 1;
    window_.write(owner, 0, std::as_bytes(std::span{&one_more, 1}));
    if (static_cast<std::uint64_t>(window_.fetch_add(owner, 0, -1)) == one_more &&
        static_cast<std::uint64_t>(window_.fetch_add(owner, 0, 0)) == word) {
      return;
    }
    fail_at(owner, "a counter on");
  });
}

void Probe::choose_gather(std::optional<Gather> forced) {
  Cluster& cluster = window_.cluster();
  std::vector<double> by_gets = try_on_hosts(Gather::kGet);
  if (by_gets.empty()) {
    cluster.runtime().indexed_gets = false;
    by_gets = try_on_hosts(Gather::kGet);
  }
  if (by_gets.empty()) require_sound_writes();
  if (!by_gets.empty() && forced == Gather::kGet) return;

  const std::vector<double> by_owner = try_on_hosts(Gather::kOwner);
  if (by_gets.empty() && by_owner.empty()) {
    cluster.agree([&] { fail_at(partner().value(), "every kind of read from"); });
  }
  if (by_owner.empty()) return cluster.set_gather(Gather::kGet);
  if (forced) return;
  std::size_t prefer_gets = 0;
  for (std::size_t i = 0; i < by_gets.size(); ++i) prefer_gets += by_gets[i] <= by_owner[i] ? 1 : 0;
  // Plain gets move far more than was asked for, which the probe's small window doesn't show.
  if (cluster.runtime().indexed_gets && 2 * prefer_gets > by_gets.size()) {
    cluster.set_gather(Gather::kGet);
  }
}

void choose_gather(Cluster& cluster, std::optional<Gather> forced) {
  if (cluster.hosts().size() > 1) Probe{cluster}.choose_gather(forced);
}

}  // namespace farhop::rma
