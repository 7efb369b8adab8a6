#pragma once

#include <string>
#include <vector>

#include "farhop/io/file.hpp"
#include "farhop/rma/cluster.hpp"

namespace farhop::job {

// Names of hosts. Locks hold if both lists are empty.
struct LockCheck {
  std::vector<std::string> not_sharing;  // they don't see the file that rank 0 made
  std::vector<std::string> not_locked;   // they were granted the lock that rank 0 holds
};

// Collective. Rank 0 locks a new file in `folder`, as a job locks its output, and every rank tries
// to lock it too. The file is then deleted. Fails if rank 0 can't write there.
LockCheck check_locks(rma::Cluster& cluster, const io::Path& folder);

}  // namespace farhop::job
