#pragma once

#include <string>

#include "farhop/job/run.hpp"

namespace farhop::job {

struct PullJob {
  RunOptions run;
  engine::SeedOptions seeds;
  std::string tensor;
  io::Path tensor_dir;  // empty: the shard folder
  output::OutputOptions output;
};

// Collective.
Report run_job(rma::Cluster& cluster, const PullJob& job);

}  // namespace farhop::job
