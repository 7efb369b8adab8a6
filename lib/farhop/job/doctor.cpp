#include "farhop/job/doctor.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/rma/cores.hpp"
#include "farhop/rma/environment.hpp"
#include "farhop/rma/host_memory.hpp"
#include "farhop/rma/version.hpp"
#include "farhop/shard/reader.hpp"
#include "farhop/store/footprint.hpp"

namespace farhop::job {
namespace {

// Without a graph to go by. It is more than the 64 MiB that containers get by default.
constexpr std::uint64_t kLeastSharedMemory = 256 << 20;
// Beside a graph, for each rank: Open MPI 5 asks this much for its own segment.
constexpr std::uint64_t kSpareSharedMemory = 16 << 20;

// Throws unless this host can read every file of the set.
std::uint64_t read_set_id(const io::Path& folder) {
  const shard::Manifest manifest = shard::read_manifest(folder);
  for (const auto& [name, file] : manifest.catalog.files) {
    shard::check_file(folder, name, manifest.catalog, manifest.set_id);
  }
  return manifest.set_id;
}

class Doctor {
 public:
  Doctor(rma::Cluster& cluster, const DoctorOptions& options)
      : cluster_{cluster}, options_{options}, cores_{rma::find_cores(cluster)} {}

  Findings examine() && {
    findings_.mpi = rma::mpi_version();
    for (const rma::Host& host : cluster_.hosts()) {
      findings_.hosts.push_back({.name = host.name, .ranks = host.ranks.size()});
    }
    check_cores();
    check_shared_memory(!options_.graph.empty() && check_graph());
    check_links();
    const auto idle = cluster_.all_gather_values(rma::measure_idle_cpu(cluster_));
    for (int rank = 0; rank < cluster_.size(); ++rank) {
      host_of(rank).idle_cpu = std::max(host_of(rank).idle_cpu, idle[rank]);
    }
    return std::move(findings_);
  }

 private:
  HostFindings& host_of(int rank) { return findings_.hosts[cluster_.host_of(rank)]; }
  bool speaks_for_host(int rank) const {
    return cluster_.hosts()[cluster_.host_of(rank)].ranks.front() == rank;
  }

  // Hosts that have the same problem share one entry.
  void add_problems(const std::vector<std::string>& by_host) {
    for (auto problem = by_host.begin(); problem != by_host.end(); ++problem) {
      if (problem->empty() || std::find(by_host.begin(), problem, *problem) != problem) continue;
      std::vector<std::string> names;
      for (std::size_t host = 0; host < by_host.size(); ++host) {
        if (by_host[host] == *problem) names.push_back(findings_.hosts[host].name);
      }
      findings_.problems.push_back(fmt::format("{}: {}", fmt::join(names, ", "), *problem));
    }
  }

  // Collective. Sets a field of each host to the value that its first rank gives.
  template <class T>
  void collect(T HostFindings::* field, const T& mine) {
    std::vector<T> values;
    if constexpr (std::is_same_v<T, std::string>) {
      values = cluster_.all_gather(mine);
    } else {
      values = cluster_.all_gather_values(mine);
    }
    for (int rank = 0; rank < cluster_.size(); ++rank) {
      if (speaks_for_host(rank)) host_of(rank).*field = values[rank];
    }
  }

  void check_cores() {
    const std::vector<rma::Cores> all = cluster_.all_gather_values(cores_);
    int fewest = cores_.usable;
    for (const int rank : cluster_.host().ranks) fewest = std::min(fewest, all[rank].usable);
    collect(&HostFindings::cores, static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)));
    collect(&HostFindings::cores_per_rank, fewest);
    collect(&HostFindings::cores_left_idle, cores_.left_idle);

    std::vector<std::string> problems;
    for (const HostFindings& host : findings_.hosts) {
      problems.emplace_back();
      if (host.cores_left_idle == 0) continue;
      problems.back() = fmt::format(
          "the launcher's binding gives a rank {} and leaves {} idle.\nPass --bind-to none or "
          "--map-by slot:PE=N to mpirun.",
          counted(host.cores_per_rank, "core"), host.cores_left_idle);
    }
    add_problems(problems);
  }

  // Returns whether a job could load the graph.
  bool check_graph() {
    const auto holders = cluster_.agree_on(
        [&] { return store::eligible_ranks(cluster_.hosts(), options_.holders); });
    const bool may_hold = std::ranges::any_of(
        holders, [&](const auto& ranks) { return !ranks.empty() && cluster_.is_here(ranks[0]); });
    std::optional<std::uint64_t> set_id;
    std::string error;
    try {
      if (speaks_for_host(cluster_.rank())) set_id = read_set_id(options_.graph);
    } catch (const std::exception& cause) {
      if (may_hold) error = cause.what();
    }
    const auto ids = cluster_.all_gather_values(set_id);
    const auto errors = cluster_.all_gather(error);
    const auto first = std::ranges::find_if(ids, [](const auto& id) { return id.has_value(); });

    std::vector<std::string> problems(findings_.hosts.size());
    for (int rank = 0; rank < cluster_.size(); ++rank) {
      if (!speaks_for_host(rank)) continue;
      GraphState& state = host_of(rank).graph;
      std::string& problem = problems[cluster_.host_of(rank)];
      if (!errors[rank].empty()) {
        state = GraphState::kUnreadable;
        problem = errors[rank];
        if (first == ids.end()) continue;
        problem +=
            "\nOther hosts read it. Mount or copy it here too, or leave this host without shards "
            "with --store-hosts.";
      } else if (ids[rank] && ids[rank] != *first) {
        state = GraphState::kOtherSet;
        problem = fmt::format("its shard set is not the one on {}.\nGive every host the same one.",
                              host_of(static_cast<int>(first - ids.begin())).name);
      } else {
        state = ids[rank] ? GraphState::kReadable : GraphState::kNotNeeded;
      }
    }
    add_problems(problems);
    return std::ranges::all_of(problems, &std::string::empty);
  }

  std::uint64_t room_for_graph() const {
    const store::Shards shards{cluster_, options_.graph, options_.holders, 1};
    const shard::Manifest& manifest = shards.manifest();
    const std::uint64_t bytes =
        store::Footprint{manifest, {.tensors = manifest.tensors()}}.on_this_host(shards);
    return bytes + bytes / 20 + kSpareSharedMemory * cluster_.host().ranks.size();
  }

  void check_shared_memory(bool graph_loads) {
    std::uint64_t needed = kLeastSharedMemory;
    try {
      if (graph_loads) needed = room_for_graph();
    } catch (const rma::AgreedInputError& error) {
      findings_.problems.emplace_back(error.what());
    }
    std::error_code absent;
    const auto space = std::filesystem::space(rma::kSharedMemoryFolder, absent);
    collect(&HostFindings::shm_free, absent ? 0 : std::uint64_t{space.available});
    collect(&HostFindings::shm_needed, needed);

    std::vector<std::string> problems;
    for (const HostFindings& host : findings_.hosts) {
      problems.emplace_back();
      if (host.shm_free >= host.shm_needed) continue;
      problems.back() = fmt::format(
          "{0} has {1} free, and ranks that share a host need {2} there.\nEnlarge it: mount -o "
          "remount,size=SIZE {0}, or docker run --shm-size. Until then, keep to one rank a host, "
          "with --threads.",
          rma::kSharedMemoryFolder, format_bytes(host.shm_free), format_bytes(host.shm_needed));
    }
    add_problems(problems);
  }

  void check_links() {
    collect(&HostFindings::rdma_devices, fmt::format("{}", fmt::join(rma::rdma_devices(), ",")));
    if (cluster_.hosts().size() == 1) return;
    try {
      findings_.remote_reads = RemoteReads::kNoWindow;
      rma::Probe probe{cluster_};
      findings_.component = probe.component();
      findings_.remote_reads = RemoteReads::kWrong;
      probe.choose_gather(options_.gather);
      findings_.gather = cluster_.gather();
      cluster_.agree([&] { probe.time_read(probe.partner().value(), 1, rma::Probe::kSliceBytes); });
      findings_.links = rma::measure_links(
          cluster_, probe, options_.threads > 0 ? options_.threads : cores_.fair_share);
      findings_.remote_reads = RemoteReads::kRight;
    } catch (const rma::AgreedError& error) {
      findings_.problems.emplace_back(error.what());
    }
  }

  rma::Cluster& cluster_;
  const DoctorOptions& options_;
  rma::Cores cores_;
  Findings findings_;
};

}  // namespace

Findings examine(rma::Cluster& cluster, const DoctorOptions& options) {
  return Doctor{cluster, options}.examine();
}

}  // namespace farhop::job
