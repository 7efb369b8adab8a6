#pragma once

#include "farhop/rma/cluster.hpp"

namespace farhop::rma {

// What the launcher's binding leaves this rank.
struct Cores {
  int usable = 1;      // that it may run on
  int fair_share = 1;  // of those, given the other ranks that may run on them too
  int left_idle = 0;   // that the launcher could use on this host, and gave to no rank
};

// Collective.
Cores find_cores(Cluster& cluster);

}  // namespace farhop::rma
