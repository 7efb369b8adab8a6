#include "farhop/rma/cores.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace farhop::rma {
namespace {

cpu_set_t cores_of(pid_t process) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  sched_getaffinity(process, sizeof cores, &cores);
  return cores;
}

}  // namespace

Cores find_cores(Cluster& cluster) {
  const std::vector<cpu_set_t> all = cluster.all_gather_values(cores_of(0));
  const cpu_set_t& mine = all[cluster.rank()];
  // Only mpirun's own cores are known to belong to the job. Slurm's daemon may use any.
  const bool under_mpirun = std::getenv("OMPI_COMM_WORLD_RANK") != nullptr;
  const cpu_set_t launcher = under_mpirun ? cores_of(getppid()) : mine;
  double share = 0;
  int left_idle = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    const auto users = std::ranges::count_if(cluster.host().ranks,
                                             [&](int rank) { return CPU_ISSET(core, &all[rank]); });
    if (CPU_ISSET(core, &mine)) share += 1 / static_cast<double>(users);
    if (users == 0 && CPU_ISSET(core, &launcher)) ++left_idle;
  }
  constexpr double kRoundingSlack = 1e-6;
  return {.usable = std::max(1, CPU_COUNT(&mine)),
          .fair_share = std::max(1, static_cast<int>(share + kRoundingSlack)),
          .left_idle = left_idle};
}

}  // namespace farhop::rma
