#include "farhop/job/doctor.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/job/lock_check.hpp"
#include "farhop/rma/cores.hpp"
#include "farhop/rma/fabric.hpp"
#include "farhop/rma/host_memory.hpp"
#include "farhop/rma/library.hpp"
#include "farhop/shard/reader.hpp"
#include "farhop/store/footprint.hpp"

namespace farhop::job {
namespace {

// Without a graph to go by. It is more than the 64 MiB that containers get by default.
constexpr std::uint64_t kLeastSharedMemory = 256 << 20;
// Beside a graph, for each rank: Open MPI 5 asks this much for its own segment.
constexpr std::uint64_t kSpareSharedMemory = 16 << 20;

// Several times the longest nap of a progress thread, and more than any cluster's network takes.
constexpr double kSlowestAnswer = 0.01;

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
    const std::optional<std::uint64_t> share = host_share();
    check_shared_memory(share);
    check_links();
    check_rdma(share);
    check_output_folder();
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
    const auto values = [&] {
      if constexpr (std::is_same_v<T, std::string>) {
        return cluster_.all_gather(mine);
      } else if constexpr (std::is_same_v<T, bool>) {
        return cluster_.all_gather_values<int>(mine);
      } else {
        return cluster_.all_gather_values(mine);
      }
    }();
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

  // The bytes of the graph that this host would hold. Nothing without a graph that loads.
  std::optional<std::uint64_t> host_share() {
    if (options_.graph.empty() || !check_graph()) return std::nullopt;
    try {
      const store::Shards shards{cluster_, options_.graph, options_.holders, 1};
      const shard::Manifest& manifest = shards.manifest();
      return store::Footprint{manifest, {.tensors = manifest.tensors()}}.on_this_host(shards);
    } catch (const rma::AgreedInputError& error) {
      findings_.problems.emplace_back(error.what());
      return std::nullopt;
    }
  }

  void check_shared_memory(std::optional<std::uint64_t> share) {
    const std::uint64_t needed =
        share ? *share + *share / 20 + kSpareSharedMemory * cluster_.host().ranks.size()
              : kLeastSharedMemory;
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
    for (const rma::LinkSpeed& link : findings_.links) {
      const double seconds = std::max(link.idle.seconds, link.idle.seconds_after_pause);
      if (seconds < kSlowestAnswer) continue;
      findings_.problems.push_back(fmt::format(
          "{}: though idle, it takes {:.0f} ms to answer a read from {}.\nCompare with ping. If "
          "the "
          "network is quicker, the host is overloaded or its MPI makes no progress on reads: leave "
          "it a free core, or try the other --gather or another transport.",
          findings_.hosts[link.owner].name, 1e3 * seconds, findings_.hosts[link.reader].name));
    }
  }

  // Collective. Each host's first rank gives its problem, or empty text.
  void collect_problems(const std::string& mine) {
    const std::vector<std::string> by_rank = cluster_.all_gather(mine);
    std::vector<std::string> by_host;
    for (const rma::Host& host : cluster_.hosts()) by_host.push_back(by_rank[host.ranks.front()]);
    add_problems(by_host);
  }

  // After a window has been used, by when MPI has opened the devices that it wants.
  void check_rdma(std::optional<std::uint64_t> share) {
    const std::string devices = fmt::to_string(fmt::join(rma::rdma_devices(), ","));
    const bool in_use = rma::uses_rdma_device();
    const std::optional<std::uint64_t> limit = rma::locked_memory_limit();
    collect(&HostFindings::rdma_devices, devices);
    collect(&HostFindings::rdma_in_use, in_use);
    collect(&HostFindings::memlock, limit);
    const bool matters = cluster_.hosts().size() > 1 && rma::has_live_rdma_device();

    std::string unused;
    if (matters && !in_use) {
      unused = fmt::format(
          "MPI is not using the RDMA device {}, so rows travel over TCP.\nUse an MPI that was "
          "built "
          "for it. Debian's Open MPI bans its transports: pass --mca pml ucx to mpirun, or set "
          "OMPI_MCA_pml=ucx.",
          devices);
    }
    collect_problems(unused);
    const std::uint64_t pinned = share ? *share / cluster_.host().ranks.size() : kLeastSharedMemory;
    collect_problems(matters && limit && *limit < pinned ? rma::locked_memory_advice(pinned, *limit)
                                                         : "");
  }

  // Without --out it tries the current folder, which need not be writable or shared.
  void check_output_folder() {
    const bool is_given = !options_.out.empty();
    if (!is_given && cluster_.hosts().size() == 1) return;
    std::error_code unknown;
    io::Path folder = std::filesystem::absolute(is_given ? options_.out : ".").lexically_normal();
    if (!folder.has_filename()) folder = folder.parent_path();
    if (!std::filesystem::is_directory(folder, unknown)) folder = folder.parent_path();
    folder = cluster_.broadcast(folder);
    LockCheck found;
    try {
      found = check_locks(cluster_, folder);
    } catch (const Error& error) {
      if (is_given) findings_.problems.emplace_back(error.what());
      return;
    }
    if (is_given && !found.not_sharing.empty()) {
      findings_.problems.push_back(
          fmt::format("{}: {} is not the folder that rank 0 sees.\nWrite to a file system that all "
                      "hosts share.",
                      fmt::join(found.not_sharing, ", "), folder));
    }
    if (found.not_locked.empty() && !found.not_sharing.empty()) return;
    findings_.locks_hold = found.not_locked.empty();
    if (*findings_.locks_hold) return;
    findings_.problems.push_back(fmt::format(
        "{}: a file lock that rank 0 holds in {} doesn't hold here, so a second job can take over "
        "the output of a running one.\nMount it with coherent locks (Lustre: flock; NFS: no nolock "
        "or local_lock), or never start two jobs with one output.",
        fmt::join(found.not_locked, ", "), folder));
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
