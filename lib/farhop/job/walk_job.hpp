#pragma once

#include "farhop/job/run.hpp"

namespace farhop::job {

struct WalkJob {
  RunOptions run;
  engine::SeedOptions seeds;  // with the options that walks share with sampling
  sample::WalkOptions walk;
  // Whether to warn if the graph is directed, since peers walk along its edges by default.
  bool direction_is_default = false;
  std::optional<output::OutputOptions> output;  // none: do the work and drop the walks
};

// Collective.
Report run_job(rma::Cluster& cluster, const WalkJob& job);

}  // namespace farhop::job
