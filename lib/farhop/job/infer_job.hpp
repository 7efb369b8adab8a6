#pragma once

#include "farhop/job/inference.hpp"
#include "farhop/job/output.hpp"
#include "farhop/job/run.hpp"
#include "farhop/job/seeds.hpp"
#include "farhop/sample/neighbor_sampler.hpp"

namespace farhop::job {

struct InferJob {
  RunOptions run;
  SeedOptions seeds;
  sample::Options sampling;  // no fanout: exact
  io::Path model;
  GcnNorm gcn_norm = GcnNorm::kGraph;
  OutputOptions output;
};

// Collective.
Report run_job(rma::Cluster& cluster, const InferJob& job);

}  // namespace farhop::job
