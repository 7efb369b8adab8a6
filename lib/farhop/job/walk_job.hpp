#pragma once

#include "farhop/job/output.hpp"
#include "farhop/job/run.hpp"
#include "farhop/job/seeds.hpp"
#include "farhop/sample/options.hpp"

namespace farhop::job {

struct WalkJob {
  RunOptions run;
  SeedOptions seeds;
  sample::Options sampling;
  sample::WalkOptions walk;
  // Whether to warn if the graph is directed, since peers walk along its edges by default.
  bool direction_is_default = false;
  std::optional<OutputOptions> output;  // none: do the work and drop the walks
};

// Collective.
Report run_job(rma::Cluster& cluster, const WalkJob& job);

}  // namespace farhop::job
