#pragma once

#include "farhop/job/inference.hpp"
#include "farhop/job/output.hpp"
#include "farhop/job/row_file.hpp"
#include "farhop/job/run.hpp"
#include "farhop/job/save_as.hpp"
#include "farhop/job/seeds.hpp"
#include "farhop/sample/options.hpp"

namespace farhop::job {

struct InferJob {
  RunOptions run;
  SeedOptions seeds;
  sample::Options sampling;  // no fanout: exact
  io::Path model;
  model::Options model_options;
  GcnNorm gcn_norm = GcnNorm::kGraph;
  OutputOptions output;
  std::optional<RowFormat> format;  // none: the output is only the receipt of `save_as`
  std::optional<SaveAs> save_as;    // only if every node is a seed
  bool class_names = false;
};

// Collective.
Report run_job(rma::Cluster& cluster, const InferJob& job);

}  // namespace farhop::job
