// How fast one host reads from another, and what it costs a rank to stay readable.
#pragma once

#include <vector>

#include "farhop/rma/probe.hpp"

namespace farhop::rma {

// Medians.
struct ReadSpeed {
  double seconds = 0;              // for one row, read straight after another
  double seconds_after_pause = 0;  // for one row, once the owner's progress thread has backed off
  double writable_seconds = 0;     // the same, for a row of a writable tensor
  double bytes_per_second = 0;     // in reads of a whole probe
};

struct LinkSpeed {
  int reader = -1;  // hosts
  int owner = -1;
  ReadSpeed idle;
  ReadSpeed busy;  // while every rank of the owner computes outside MPI
};

// Collective, in a job on several hosts. Pairs the hosts off so that each is in some pair, and
// times their reads. A busy rank computes on `threads` threads.
std::vector<LinkSpeed> measure_links(Cluster& cluster, Probe& probe, int threads);

// Collective. The share of a core that this rank uses while no rank does anything.
double measure_idle_cpu(Cluster& cluster);

}  // namespace farhop::rma
