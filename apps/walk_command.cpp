#include "farhop/core/fail.hpp"
#include "farhop/job/row_file.hpp"
#include "farhop/job/walk_job.hpp"
#include "job_course.hpp"
#include "job_options.hpp"
#include "sampling_options.hpp"

namespace farhop::app {
namespace {

void add_options(po::options_description& options) {
  add_walk_options(options);
  auto add = options.add_options();
  add("weight", value("NAME"), "Step in proportion to this edge tensor");
  add("direction", value("WAY"), "in (the default) goes against the edges, and out along them");
  add("seed", value("N", "0"), "The seed of the random numbers");
  add_seed_options(options);
  add_output_options(options, "FILE", "A .npy, .h5 or .csv file, with a row for each walk");
  add_resume_options(options);
  add_discard_option(options);
  add_run_options(options);
}

job::WalkJob job_of(const Arguments& arguments) {
  if (!arguments.has("length")) reject("--length is needed, such as --length 80.");
  const job::WalkJob job{.run = run_options(arguments),
                         .seeds = seed_options(arguments),
                         .sampling = sampling_options(arguments),
                         .walk = walk_options(arguments),
                         .direction_is_default = !arguments.has("direction"),
                         .output = output_unless_discarded(arguments)};
  sample::check_for_walks(job.sampling, job.walk);
  if (job.output) job::row_format_of(job.output->path);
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
