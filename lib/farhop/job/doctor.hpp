// Finds out whether the hosts, the launcher and MPI are fit to run a job.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "farhop/io/file.hpp"
#include "farhop/rma/link_speed.hpp"
#include "farhop/store/placement.hpp"

namespace farhop::job {

struct DoctorOptions {
  io::Path graph;   // may be empty
  io::Path out;     // a job's output, or the folder of it; may be empty
  int threads = 0;  // 0: this rank's fair share of its cores
  store::Holders holders;
  std::optional<rma::Gather> gather;
};

enum class GraphState { kNotGiven, kReadable, kNotNeeded, kUnreadable, kOtherSet };

struct HostFindings {
  std::string name;
  std::size_t ranks = 0;
  int cores = 0;           // that are online
  int cores_per_rank = 0;  // the fewest that any of its ranks may run on
  int cores_left_idle = 0;
  std::string rdma_devices;
  bool rdma_in_use = false;
  std::optional<std::uint64_t> memlock;  // none if unlimited
  std::uint64_t shm_free = 0;
  std::uint64_t shm_needed = 0;
  double idle_cpu = 0;  // the largest share of a core that one of its ranks uses
  GraphState graph = GraphState::kNotGiven;
};

enum class RemoteReads { kOneHost, kNoWindow, kWrong, kRight };

struct Findings {
  std::string mpi;
  std::string component;  // empty without a window
  RemoteReads remote_reads = RemoteReads::kOneHost;
  rma::Gather gather = rma::Gather::kGet;
  std::optional<bool> locks_hold;  // between hosts; none if that wasn't tested
  std::vector<HostFindings> hosts;
  std::vector<rma::LinkSpeed> links;
  std::vector<std::string> problems;  // each with its cure
};

// Collective. A problem is a finding, and doesn't keep the other checks from being made.
Findings examine(rma::Cluster& cluster, const DoctorOptions& options);

}  // namespace farhop::job
