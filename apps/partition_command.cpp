#include <fmt/core.h>
#include <omp.h>

#include <limits>

#include "command.hpp"
#include "farhop/core/clock.hpp"
#include "farhop/core/fail.hpp"
#include "partition/partition.hpp"

namespace farhop::app {
namespace {

using shard::Domain;

void add_options(po::options_description& options) {
  auto add = options.add_options();
  add("edges", value("FILE"), "The edges: a text table, gzipped or not, or a .npy array");
  add("parts", value("N"), "How many shards to make; best a multiple of the number of ranks");
  add("out", value("DIR"), "The folder for the shards");
  add("features", value("FILE"), "The node tensor x, as .npy; row i belongs to node i");
  add("labels", value("FILE"), "The node tensor y, as .npy");
  add("node-data", values("NAME=FILE"), "Another node tensor; may be repeated");
  add("edge-data", values("NAME=FILE"), "A tensor with a row for each edge; may be repeated");
  add("undirected", flag(), "Add the reverse of each edge that has none");
  add("first-id", value("N", "0"), "The id of the node in the first row of the node tensors");
  add("header", value("yes|no"), "Whether the edge table has a header, where that is unclear");
  add("src-column", value("COLUMN"), "The column of sources, by name or by number from 1");
  add("dst-column", value("COLUMN"), "The column of targets");
  add("edges-in", value("rows|columns"), "Where the edges lie in a .npy of shape (2, 2)");
  add("method", value("NAME", "auto"), "How to cut: auto, multilevel, metis or random");
  add("balance", value("FILE"), "A list of nodes, such as training seeds, to spread evenly");
  add("assignment", value("FILE"), "A cut made elsewhere: each node's part, in input order");
  add("memory", value("SIZE"), "A bound on peak memory, such as 8G; edges spill to --scratch");
  add("scratch", value("DIR"), "The folder for temporary files. Default: beside --out");
  add("seed", value("N", "0"), "The seed of the cut");
  add("threads", value("N"), "Default: OMP_NUM_THREADS, or else every core");
  add("overwrite", flag(), "Replace the shards that are in --out");
}

partition::EdgeSource edge_source(const Arguments& arguments) {
  partition::EdgeSource source{.path = arguments.text("edges")};
  if (arguments.has("header")) source.header = arguments.choice("header", {"yes", "no"}) == 0;
  if (arguments.has("src-column") || arguments.has("dst-column")) {
    source.source_column = arguments.text("src-column");
    source.target_column = arguments.text("dst-column");
  }
  if (arguments.has("edges-in")) {
    source.axis = arguments.choice("edges-in", {"rows", "columns"}) == 0
                      ? partition::EdgeAxis::kRows
                      : partition::EdgeAxis::kColumns;
  }
  return source;
}

std::vector<partition::TensorSource> tensor_sources(const Arguments& arguments) {
  std::vector<partition::TensorSource> tensors;
  for (const auto& [option, name] : {std::pair{"features", "x"}, {"labels", "y"}}) {
    if (arguments.has(option)) tensors.push_back({Domain::kNodes, name, arguments.text(option)});
  }
  for (const auto& [option, domain] :
       {std::pair{"node-data", Domain::kNodes}, {"edge-data", Domain::kEdges}}) {
    for (const std::string& given : arguments.texts(option)) {
      const std::size_t equals = given.find('=');
      if (equals == std::string::npos || equals + 1 == given.size()) {
        reject("--{} takes NAME=FILE, such as weight=weights.npy, not '{}'.", option, given);
      }
      tensors.push_back({domain, given.substr(0, equals), given.substr(equals + 1)});
    }
  }
  return tensors;
}

int run(const Arguments& arguments) {
  using Limits = std::numeric_limits<std::int64_t>;
  const Stopwatch watch;
  const auto path_if_given = [&](const char* name) {
    return arguments.has(name) ? arguments.text(name) : "";
  };
  const partition::Options options{
      .edges = edge_source(arguments),
      .tensors = tensor_sources(arguments),
      .undirected = arguments.flag("undirected"),
      .first_id = arguments.integer("first-id", Limits::min(), Limits::max()),
      .parts = static_cast<std::uint32_t>(arguments.integer("parts", 1, partition::kMaxParts)),
      .method = static_cast<partition::Method>(
          arguments.choice("method", {"auto", "multilevel", "metis", "random"})),
      .balance = path_if_given("balance"),
      .assignment = path_if_given("assignment"),
      .seed = arguments.seed(),
      .threads = arguments.has("threads") ? static_cast<int>(arguments.integer("threads", 1, 1024))
                                          : omp_get_max_threads(),
      .memory = arguments.has("memory") ? std::optional{arguments.bytes("memory")} : std::nullopt,
      .scratch = path_if_given("scratch"),
      .out = arguments.text("out"),
      .overwrite = arguments.flag("overwrite")};
  const Notify note = arguments.notes();
  const shard::Manifest manifest = partition::partition_graph(options, note);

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
          .usage = "--edges FILE --parts N --out DIR [options]",
          .example =
              "farhop partition --edges edges.csv --features x.npy --labels y.npy --parts 8 "
              "--out graph/",
          .add_options = add_options,
          .run = run};
}

}  // namespace farhop::app
