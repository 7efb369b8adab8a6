#include "farhop/core/fail.hpp"
#include "farhop/job/infer_job.hpp"
#include "job_course.hpp"
#include "job_options.hpp"
#include "model_options.hpp"
#include "sampling_options.hpp"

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
  add_seed_file_options(options);
  add_picking_options(options);
  add_gcn_norm_option(options);
  add_run_options(options);
}

void refuse_if_exact(const job::InferJob& job) {
  const sample::Options& sampling = job.sampling;
  for (const auto& [is_given, name] : {std::pair{sampling.replace, "--replace"},
                                       {job.gcn_norm == job::GcnNorm::kBatch, "--gcn-norm batch"},
                                       {!sampling.weight.empty(), "--weight"},
                                       {!sampling.time.empty(), "--time"},
                                       {sampling.strategy != Strategy::kRandom, "--strategy"},
                                       {sampling.disjoint, "--disjoint"},
                                       {sampling.exclude != Exclude::kNone, "--exclude"}}) {
    if (!is_given || !sampling.fanout.empty()) continue;
    reject("{} is for sampled inference. Add --fanout, which may be all,all, or drop it.", name);
  }
}

job::InferJob job_of(const Arguments& arguments) {
  const sample::Options sampling = sampling_options(arguments);
  job::InferJob job{.run = run_options(arguments),
                    .seeds = seed_options(arguments, sampling),
                    .sampling = sampling,
                    .model = arguments.text("model"),
                    .model_options = model_options(arguments),
                    .gcn_norm = gcn_norm(arguments),
                    .class_names = arguments.flag("class-names")};
  job.seeds.uses_labels = false;
  refuse_if_exact(job);
  if (arguments.has("save-as")) {
    if (!job.seeds.file.empty()) {
      reject("--save-as needs a row for every node. Leave out --nodes and --links.");
    }
    job.save_as = {arguments.text("save-as"), tensor_dir(arguments)};
  }
  if (job.save_as && !arguments.has("out")) {
    job.output = resumable_output_options(arguments, receipt_of(*job.save_as, job.run.graph));
  } else {
    job.output = resumable_output_options(arguments, arguments.text("out"));
    job.format = job::row_format_of(job.output.path);
  }
  if (job.class_names &&
      (job.seeds.are_links || job.format.value_or(job::RowFormat::kNpy) == job::RowFormat::kNpy)) {
    reject("--class-names needs predictions, which only a .csv or .h5 file of nodes has.");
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
