#include "farhop/core/fail.hpp"
#include "farhop/job/infer_job.hpp"
#include "job_options.hpp"
#include "model_options.hpp"

namespace farhop::app {
namespace {

void add_options(po::options_description& options) {
  auto add = options.add_options();
  add("model", value("FILE"), "A PyG state dict, as safetensors");
  add_model_options(options);
  add_output_options(options, "FILE", "A .npy, .h5 or .csv file, with a row for each seed");
  add_resume_options(options);
  add("save-as", value("NAME"), "Keep every node's output as a tensor, for pull and serve");
  add_tensor_dir_option(options);
  add_seed_options(options);
  add_sampling_options(options);
  add("gcn-norm", value("BY", "graph"),
      "Whose degrees a sampled GCN uses: graph, or batch as PyG does on a loader's batch");
  add_run_options(options);
}

job::InferJob job_of(const Arguments& arguments) {
  job::InferJob job{
      .run = run_options(arguments),
      .seeds = seed_options(arguments),
      .sampling = sampling_options(arguments),
      .model = arguments.text("model"),
      .model_options = model_options(arguments),
      .gcn_norm = static_cast<job::GcnNorm>(arguments.choice("gcn-norm", {"graph", "batch"}))};
  if (arguments.has("save-as")) {
    if (arguments.has("nodes")) reject("--save-as needs a row for every node. Leave out --nodes.");
    job.save_as = {arguments.text("save-as"), tensor_dir(arguments), arguments.flag("overwrite")};
  }
  if (!job.save_as) {
    job.output = resumable_output_options(arguments);
  } else if (arguments.flag("resume")) {
    reject("a run with --save-as can't be resumed. Leave out one of the two options.");
  } else if (arguments.has("out")) {
    job.output = output_options(arguments);
  }
  if (job.sampling.fanout.empty() &&
      (job.sampling.replace || job.gcn_norm == job::GcnNorm::kBatch)) {
    reject("--replace and --gcn-norm batch are for sampled inference. Add --fanout, or drop them.");
  }
  return job;
}

int run(const Arguments& arguments, rma::Cluster& cluster) {
  const job::Report report = run_job(cluster, cluster.agree_on([&] { return job_of(arguments); }));
  return conclude(arguments, cluster, report, "inferred");
}

}  // namespace

Command infer_command() {
  return {.name = "infer",
          .summary = "Run a trained PyG model: exactly, or on samples with --fanout",
          .usage = "GRAPH --model FILE --out FILE [options]",
          .example = "mpirun farhop infer graph/ --model sage.safetensors --out scores.h5",
          .takes_graph = true,
          .catches_stop_signals = true,
          .add_options = add_options,
          .run_on_ranks = run};
}

}  // namespace farhop::app
