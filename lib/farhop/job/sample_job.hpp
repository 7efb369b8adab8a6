#pragma once

#include <optional>
#include <string>
#include <vector>

#include "farhop/job/run.hpp"

namespace farhop::job {

struct SampleJob {
  RunOptions run;
  engine::SeedOptions seeds;  // with the options of their sampling
  std::uint64_t epochs = 1;
  bool shuffle = false;
  // What batches hold besides their structure: tensors, or else columns that the seeds carry.
  // Without a list, the shards' tensors of edges, and with `node_tensors` those of nodes too.
  std::optional<std::vector<std::string>> tensors;
  bool node_tensors = true;
  io::Path tensor_dir;                          // empty: the shard folder
  std::optional<output::OutputOptions> output;  // none: do the work and drop the batches
};

// Collective.
Report run_job(rma::Cluster& cluster, const SampleJob& job);

}  // namespace farhop::job
