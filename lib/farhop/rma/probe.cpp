#include "farhop/rma/probe.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "farhop/core/clock.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/random.hpp"
#include "farhop/rma/runtime.hpp"

namespace farhop::rma {
namespace {

constexpr std::uint64_t kWord = sizeof(std::uint64_t);

std::uint64_t word_at(int rank, std::uint64_t offset) { return make_key(rank, offset); }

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

double Probe::time_read(int rank, std::uint64_t pieces, std::uint64_t bytes) {
  const std::uint64_t stride = kSliceBytes / pieces / kWord * kWord;
  std::vector<std::uint64_t> places(pieces);
  const Stopwatch watch;
  reads_.reset(window_);
  for (std::uint64_t i = 0; i < pieces; ++i) places[i] = reads_.add(rank, i * stride, bytes);
  reads_.start();
  reads_.wait();
  const double seconds = watch.seconds();

  for (std::uint64_t i = 0; i < pieces; ++i) {
    for (std::uint64_t at = 0; at < bytes; at += kWord) {
      const std::uint64_t expected = word_at(rank, i * stride + at);
      if (std::memcmp(reads_.data() + places[i] + at, &expected, kWord) != 0) {
        fail(
            "a read from {} returned wrong bytes.\nThis MPI's one-sided component is faulty on "
            "this network. Choose another with OMPI_MCA_osc.",
            window_.cluster().name_of(rank));
      }
    }
  }
  return seconds;
}

std::string Probe::component() const { return window_.exposed().component; }

void Probe::choose_gather(std::optional<Gather> forced) {
  Cluster& cluster = window_.cluster();
  const auto best_time = [&](Gather gather) {
    constexpr std::uint64_t kPieces = 2048;
    cluster.set_gather(gather);
    double best = std::numeric_limits<double>::infinity();
    for (int round = 0; round < 3; ++round) {
      best = std::min(best, time_read(*partner(), kPieces, kWord));
    }
    return best;
  };
  // Positive where the owner is faster. One rank a host measures, so that none is disturbed.
  int vote = 0;
  cluster.agree([&] {
    if (cluster.rank() != cluster.host().ranks.front()) return;
    const double by_gets = best_time(Gather::kGet);
    if (!forced) vote = best_time(Gather::kOwner) < by_gets ? 1 : -1;
  });
  int votes = 0;
  for (const int each : cluster.all_gather_values(vote)) votes += each;
  cluster.set_gather(forced.value_or(votes >= 0 ? Gather::kOwner : Gather::kGet));
}

void choose_gather(Cluster& cluster, std::optional<Gather> forced) {
  if (cluster.hosts().size() > 1) Probe{cluster}.choose_gather(forced);
}

}  // namespace farhop::rma
