#include <algorithm>
#include <array>

#include "command.hpp"
#include "farhop/core/clock.hpp"
#include "farhop/core/fail.hpp"
#include "input_options.hpp"
#include "partition/attach.hpp"

namespace farhop::app {
namespace {

constexpr std::array<std::string_view, 9> kAsInPartition{"features",    "labels",    "node-data",
                                                         "edge-data",   "id-column", "fill-missing",
                                                         "date-format", "separator", "classes"};

void add_options(po::options_description& options) {
  po::options_description of_partition;
  add_input_options(of_partition);
  for (const auto& option : of_partition.options()) {
    if (std::ranges::count(kAsInPartition, option->long_name()) != 0) options.add(option);
  }
  auto add = options.add_options();
  add("header", values("NAME=yes|no"), "Whether the table of tensor NAME has a header");
  add("delimiter", values("NAME=CHAR"), "Its delimiter, such as tab, comma, semicolon or space");
  add("node-type", value("TYPE"), "In a typed graph, the type that gets the node tensors");
  add("edge-type", value("TYPE"), "The type that gets the edge tensors, as does its reverse");
  add("scratch", value("DIR"), "The folder for temporary files. Default: GRAPH");
  add("overwrite", flag(), "Replace tensors of the same names");
}

int run(const Arguments& arguments) {
  const Stopwatch watch;
  // Without a name these are about the edge table, so they would have no effect.
  for (const char* option : {"header", "delimiter"}) {
    for (const std::string& given : arguments.texts(option)) {
      if (given.find('=', 1) != std::string::npos) continue;
      reject("--{0} needs its tensor's name, as in --{0} x={1}.", option, given);
    }
  }
  const partition::AttachOptions options{
      .graph = arguments.text("graph"),
      .tensors = tensor_sources(arguments),
      .scratch = arguments.has("scratch") ? arguments.text("scratch") : "",
      .overwrite = arguments.flag("overwrite"),
      .node_type = arguments.text_or_empty("node-type"),
      .edge_type = arguments.text_or_empty("edge-type")};
  const Notify note = arguments.notes();
  partition::attach(options, {note, Arguments::warnings()});
  note(fmt::format("attached {} to {} in {}", counted(options.tensors.size(), "tensor"),
                   options.graph, format_seconds(watch.seconds())));
  return 0;
}

}  // namespace

Command attach_command() {
  return {.name = "attach",
          .summary = "Add or replace tensors of a shard folder, without partitioning again",
          .usage = "GRAPH [--features FILE] [--labels FILE] [options]",
          .example = "farhop attach graph/ --labels y.npy --edge-data weight=weights.npy",
          .takes_graph = true,
          .add_options = add_options,
          .run = run};
}

}  // namespace farhop::app
