#include "farhop/core/fail.hpp"
#include "farhop/job/sample_job.hpp"
#include "job_options.hpp"
#include "running_job.hpp"
#include "sampling_options.hpp"

namespace farhop::app {
namespace {

constexpr std::int64_t kMostEpochs = 1'000'000;

void add_options(po::options_description& options) {
  add_table_options(options, sample::kSample);
  add_seed_options(options);
  add_seed_file_options(options);
  add_negative_end_options(options);
  auto add = options.add_options();
  add("epochs", value("N", "1"), "Passes over the seeds, each with new draws");
  add("shuffle", flag(), "Put the seeds in a new random order in each epoch");
  add_output_options(options, "DIR", "The folder for the batches");
  add_resume_options(options);
  add("tensors", value("NAME,..."),
      "What batches hold besides their structure: tensors, input_id, seed_time, or columns of the "
      "seeds' file. Default: the shards' tensors");
  add_tensor_dir_option(options);
  add("no-features", flag(), "Leave out the node tensors");
  add_discard_option(options);
  add_run_options(options);
}

job::SampleJob job_of(const Arguments& arguments) {
  const sample::Options sampling = table_options(arguments).sampling;
  if (sampling.fanout.empty()) reject("--fanout is needed, such as --fanout 15,10,5.");
  if (arguments.has("tensors") && arguments.flag("no-features")) {
    reject("--tensors says what is written. Leave out either it or --no-features.");
  }
  if (arguments.has("tensor-dir") && !arguments.has("tensors")) {
    reject(
        "saved tensors are written only if they are named. Add --tensors, or leave out "
        "--tensor-dir.");
  }
  return {.run = run_options(arguments),
          .seeds = seed_options(arguments, sampling),
          .epochs = static_cast<std::uint64_t>(arguments.integer("epochs", 1, kMostEpochs)),
          .shuffle = arguments.flag("shuffle"),
          .tensors =
              arguments.has("tensors") ? std::optional{arguments.names("tensors")} : std::nullopt,
          .node_tensors = !arguments.flag("no-features"),
          .tensor_dir = tensor_dir(arguments),
          .output = output_unless_discarded(arguments)};
}

int run(const Arguments& arguments, rma::Cluster& cluster) {
  const job::Report report = run_job(cluster, cluster.agree_on([&] { return job_of(arguments); }));
  return conclude(arguments, cluster, report, "sampled");
}

}  // namespace

Command sample_command() {
  return {
      .name = "sample",
      .summary = "Sample the seeds' neighbourhoods into batches, as PyG's NeighborLoader does",
      .usage = "GRAPH --fanout N,N,... --out DIR [options]",
      .example = "mpirun farhop sample graph/ --fanout 15,10,5 --nodes train.txt --out batches/",
      .takes_graph = true,
      .catches_stop_signals = true,
      .add_options = add_options,
      .run_on_ranks = run};
}

}  // namespace farhop::app
