#include "farhop/core/fail.hpp"
#include "farhop/job/walk_job.hpp"
#include "farhop/output/row_file.hpp"
#include "job_options.hpp"
#include "running_job.hpp"
#include "sampling_options.hpp"

namespace farhop::app {
namespace {

void add_options(po::options_description& options) {
  add_table_options(options, sample::kWalk);
  add_seed_options(options);
  add_output_options(options, "FILE", "A .npy, .h5 or .csv file, with a row for each walk");
  add_resume_options(options);
  add_discard_option(options);
  add_run_options(options);
}

job::WalkJob job_of(const Arguments& arguments) {
  if (!arguments.has("length")) reject("--length is needed, such as --length 80.");
  const auto [sampling, walk] = table_options(arguments);
  sample::check_for_walks(sampling, walk);
  if (!arguments.is_default("direction")) sample::check_given_direction(sampling);
  const job::WalkJob job{.run = run_options(arguments),
                         .seeds = seed_options(arguments, sampling),
                         .walk = walk,
                         .direction_is_default = arguments.is_default("direction"),
                         .output = output_unless_discarded(arguments)};
  if (job.output) output::row_format_of(job.output->path);
  return job;
}

int run(const Arguments& arguments, rma::Cluster& cluster) {
  const job::Report report = run_job(cluster, cluster.agree_on([&] { return job_of(arguments); }));
  return conclude(arguments, cluster, report, "walked from");
}

}  // namespace

Command walk_command() {
  return {.name = "walk",
          .summary = "Take random walks: uniform, weighted, node2vec's, or with restarts",
          .usage = "GRAPH --length L --out FILE [options]",
          .example = "mpirun farhop walk graph/ --length 80 --walks 10 --out walks.npy",
          .takes_graph = true,
          .catches_stop_signals = true,
          .add_options = add_options,
          .run_on_ranks = run};
}

}  // namespace farhop::app
