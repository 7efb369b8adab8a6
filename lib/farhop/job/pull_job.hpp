#pragma once

#include <string>

#include "farhop/job/output.hpp"
#include "farhop/job/run.hpp"
#include "farhop/job/seeds.hpp"

namespace farhop::job {

struct PullJob {
  RunOptions run;
  SeedOptions seeds;
  std::string tensor;
  io::Path tensor_dir;  // empty: the shard folder
  OutputOptions output;
};

// Collective.
Report run_job(rma::Cluster& cluster, const PullJob& job);

}  // namespace farhop::job
