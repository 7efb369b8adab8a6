#include <fmt/format.h>
#include <omp.h>

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <cctype>

#include "command.hpp"
#include "farhop/core/fail.hpp"
#include "partition/generate.hpp"

namespace farhop::app {
namespace {

void add_options(po::options_description& options) {
  auto add = options.add_options();
  add("nodes", value("N"), "How many nodes");
  add("out", value("DIR"), "The folder for edges.npy, features.npy and labels.npy");
  add("avg-degree", value("D", "30"), "In-edges per node, on average");
  add("features", value("N", "100"), "Features per node; 0 for none");
  add("communities", value("N", "16"), "How many communities, which are also the labels");
  add("mixing", value("P", "0.1"), "The share of edges drawn without regard to communities");
  add("seed", value("N", "0"), "The seed of the graph");
  add("threads", value("N"), "Default: OMP_NUM_THREADS, or else every core");
  add("overwrite", flag(), "Replace the graph that is in --out");
}

std::string shell_word(const io::Path& path) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view{"/._-"}.find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(path.native(), is_plain)) return path;
  return "'" + boost::replace_all_copy(path.native(), "'", R"('\'')") + "'";
}

std::string next_command(const partition::GenerateOptions& options) {
  const auto file = [&](std::string_view name) { return shell_word(options.out / name); };
  return fmt::format(
      "farhop partition --edges {}{}{} --labels {} --parts 4 --out graph/",
      file(partition::kGeneratedEdges), options.edges() == 2 ? " --edges-in columns" : "",
      options.features != 0 ? " --features " + file(partition::kGeneratedFeatures) : "",
      file(partition::kGeneratedLabels));
}

int run(const Arguments& arguments) {
  const partition::GenerateOptions options{
      .nodes = static_cast<NodeId>(arguments.integer("nodes", 1, kMaxNodes)),
      .average_degree = arguments.number("avg-degree", 0, 1e6),
      .features = static_cast<std::uint32_t>(arguments.integer("features", 0, 1 << 20)),
      .communities = static_cast<std::uint32_t>(arguments.integer("communities", 1, kMaxNodes)),
      .mixing = arguments.number("mixing", 0, 1),
      .seed = arguments.seed(),
      .threads = arguments.has("threads") ? static_cast<int>(arguments.integer("threads", 1, 1024))
                                          : omp_get_max_threads(),
      .out = arguments.text("out"),
      .overwrite = arguments.flag("overwrite")};
  partition::generate_graph(options);
  arguments.notes()(fmt::format("wrote {} and {} to {}. To partition them:\n{}",
                                counted(options.nodes, "node"), counted(options.edges(), "edge"),
                                options.out, next_command(options)));
  return 0;
}

}  // namespace

Command generate_command() {
  return {.name = "generate",
          .summary = "Make a synthetic graph with communities and a heavy-tailed degree",
          .usage = "--nodes N --out DIR [options]",
          .example = "farhop generate --nodes 1000000 --avg-degree 30 --features 100 --out raw/",
          .add_options = add_options,
          .run = run};
}

}  // namespace farhop::app
