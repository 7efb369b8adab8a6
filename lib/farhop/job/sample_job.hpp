#pragma once

#include <optional>

#include "farhop/job/output.hpp"
#include "farhop/job/run.hpp"
#include "farhop/job/seeds.hpp"
#include "farhop/sample/options.hpp"

namespace farhop::job {

struct SampleJob {
  RunOptions run;
  SeedOptions seeds;
  sample::Options sampling;
  std::uint64_t epochs = 1;
  bool shuffle = false;
  bool node_tensors = true;
  std::optional<OutputOptions> output;  // none: do the work and drop the batches
};

// Collective.
Report run_job(rma::Cluster& cluster, const SampleJob& job);

}  // namespace farhop::job
