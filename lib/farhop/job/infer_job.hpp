#pragma once

#include "farhop/job/inference.hpp"
#include "farhop/job/output.hpp"
#include "farhop/job/run.hpp"
#include "farhop/job/seeds.hpp"
#include "farhop/sample/neighbor_sampler.hpp"

namespace farhop::job {

// A node tensor to keep the output as.
struct SaveAs {
  std::string name;
  io::Path tensor_dir;  // empty: the shard folder
  bool overwrite = false;
};

struct InferJob {
  RunOptions run;
  SeedOptions seeds;
  sample::Options sampling;  // no fanout: exact
  io::Path model;
  model::Options model_options;
  GcnNorm gcn_norm = GcnNorm::kGraph;
  std::optional<OutputOptions> output;
  std::optional<SaveAs> save_as;  // only if every node is a seed
};

// Collective.
Report run_job(rma::Cluster& cluster, const InferJob& job);

}  // namespace farhop::job
