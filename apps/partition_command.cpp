#include <fmt/ranges.h>
#include <omp.h>

#include <algorithm>
#include <limits>

#include "command.hpp"
#include "farhop/core/clock.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/shard/saved.hpp"
#include "input_options.hpp"
#include "partition/partition.hpp"
#include "partition/schema/schema_file.hpp"
#include "path_check.hpp"

namespace farhop::app {
namespace {

void add_options(po::options_description& options) {
  add_input_options(options);
  auto add = options.add_options();
  add("schema", value("FILE"), "A typed graph's tables, in place of --edges and the options above");
  add("parts", value("N"), "How many shards to make; best a multiple of the number of ranks");
  add("out", value("DIR"), "The folder for the shards");
  add("out-edges", flag(), "Store each node's out-edges too, for --direction out or both");
  add("method", value("NAME", "auto"), "How to cut: auto, multilevel, metis or random");
  add("balance", value("FILE"), "A list of nodes, such as training seeds, to spread evenly");
  add("node-type", value("TYPE"), "In a typed graph, the type of the nodes in --balance");
  add("assignment", value("FILE"), "A cut made elsewhere: each node's part, in input order");
  add("memory", value("SIZE"), "A bound on peak memory, such as 8G; edges spill to --scratch");
  add("scratch", value("DIR"), "The folder for temporary files. Default: OUT.partial");
  add("seed", value("N", "0"), "The seed of the cut");
  add("threads", value("N"), "Default: OMP_NUM_THREADS, or else every core");
  add("overwrite", flag(),
      "Replace the shards that are in --out, and delete the tensors saved there");
}

std::vector<io::Path> files_read(const Arguments& arguments, const partition::Options& options) {
  std::vector<io::Path> inputs{options.balance, options.assignment,
                               arguments.text_or_empty("schema")};
  const auto add = [&](const auto& source) {
    inputs.push_back(source.path);
    inputs.insert(inputs.end(), source.more_paths.begin(), source.more_paths.end());
  };
  add(options.edges);
  if (options.schema) std::ranges::copy(inputs_of(*options.schema), std::back_inserter(inputs));
  for (const partition::TensorSource& tensor : options.tensors) add(tensor);
  return inputs;
}

// Said at the start, while there is still time to stop.
void warn_of_saved_tensors(const io::Path& folder) {
  const std::vector<std::string> names = shard::saved_names_in(folder);
  if (names.empty()) return;
  Arguments::warnings()(
      fmt::format("the saved tensors {} in {} go with the old shards, once the new ones are whole",
                  fmt::join(names, ", "), folder));
}

int run(const Arguments& arguments) {
  using Limits = std::numeric_limits<std::int64_t>;
  const Stopwatch watch;
  const bool has_schema = arguments.has("schema");
  if (has_schema) refuse_input_options(arguments);
  if (!has_schema && !arguments.has("edges")) {
    reject("--edges is needed, or --schema for a typed graph. See --help for an example.");
  }
  const partition::Options options{
      .edges = has_schema ? partition::EdgeSource{} : edge_source(arguments),
      .tensors = tensor_sources(arguments),
      .undirected = arguments.flag("undirected"),
      .add_reverses = arguments.flag("add-reverses"),
      .out_edges = arguments.flag("out-edges"),
      .first_id = arguments.integer("first-id", Limits::min(), Limits::max()),
      .parts = static_cast<std::uint32_t>(arguments.integer("parts", 1, partition::kMaxParts)),
      .method = static_cast<partition::Method>(
          arguments.choice("method", {"auto", "multilevel", "metis", "random"})),
      .balance = arguments.text_or_empty("balance"),
      .assignment = arguments.text_or_empty("assignment"),
      .seed = arguments.seed(),
      .threads = arguments.has("threads") ? static_cast<int>(arguments.integer("threads", 1, 1024))
                                          : omp_get_max_threads(),
      .memory = arguments.has("memory") ? std::optional{arguments.bytes("memory")} : std::nullopt,
      .scratch = arguments.text_or_empty("scratch"),
      .out = arguments.text("out"),
      .overwrite = arguments.flag("overwrite"),
      .schema = has_schema ? std::make_shared<partition::Schema>(
                                 partition::read_schema(arguments.text("schema")))
                           : nullptr,
      .balance_type = arguments.text_or_empty("node-type")};
  check_folder_output(arguments, files_read(arguments, options));
  if (options.overwrite) warn_of_saved_tensors(options.out);
  const Notify note = arguments.notes();
  const shard::Manifest manifest =
      partition::partition_graph(options, {note, Arguments::warnings()});

  const partition::Balance balance = partition::balance_of(manifest);
  note(fmt::format("wrote {} to {} in {}", counted(options.parts, "shard"), options.out,
                   format_seconds(watch.seconds())));
  note(fmt::format("edge cut {:.1f}% ({} of {}); balance {:.2f} in nodes, {:.2f} in in-edges",
                   100 * manifest.edge_cut(), with_commas(manifest.cut_edges),
                   with_commas(manifest.edges()), balance.nodes, balance.edges));
  return 0;
}

}  // namespace

Command partition_command() {
  return {.name = "partition",
          .summary = "Cut a graph into shards, once, for any number of ranks",
          .usage = "--edges FILE | --schema FILE --parts N --out DIR [options]",
          .example =
              "farhop partition --edges edges.csv --features x.npy --labels y.npy --parts 8 "
              "--out graph/",
          .add_options = add_options,
          .run = run};
}

}  // namespace farhop::app
