#include "partition/partition.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "farhop/core/clock.hpp"
#include "farhop/core/free_memory.hpp"
#include "farhop/core/parallel.hpp"
#include "farhop/io/publish.hpp"
#include "farhop/io/source.hpp"
#include "farhop/shard/own_files.hpp"
#include "partition/cut/cut.hpp"
#include "partition/write/arrays.hpp"
#include "partition/write/census.hpp"

namespace farhop::partition {
namespace {

// Each writer holds a window, and more of them would only queue for the disk.
constexpr int kMostWriters = 4;

void check_options(const Options& options) {
  if (options.parts < 1 || options.parts > kMaxParts) {
    reject("--parts must be from 1 to {}.", kMaxParts);
  }
  if (!options.assignment.empty() &&
      (options.method != Method::kAuto || !options.balance.empty())) {
    reject("--assignment settles every node's part. Leave out --method and --balance.");
  }
  // A mistyped path shouldn't come to light only after the edges have been read.
  for (const io::Path& path : {options.balance, options.assignment}) {
    if (!path.empty() && !std::filesystem::exists(io::split_selection(path).path)) {
      io::File::open(path);
    }
  }
  if (!options.scratch.empty() && !std::filesystem::is_directory(options.scratch)) {
    reject("--scratch {} is not a folder. Make it, or name another.", options.scratch);
  }
}

// Lowers options.threads to those that there is room for.
Numbering cut_and_number(const Graph& graph, Options& options) {
  GraphSize size = graph_size(graph);
  const Degrees degrees{graph.edges, graph.nodes.count, share_memory(options, size).threads};
  size.largest_degree = std::ranges::max(degrees.in) + std::ranges::max(degrees.out);
  const Budget budget = share_memory(options, size);
  options.threads = budget.threads;
  if (options.memory) graph.edges.scratch()->allowance = budget.spool_bytes;

  const Cut cut = cut_graph(graph, degrees, options);
  return {cut, options.parts, degrees, options.out_edges};
}

RowOrder choose_row_order(const Graph& graph, const Options& options, int writers,
                          bool wide_entries) {
  const GraphSize size = graph_size(graph);
  std::vector<std::uint64_t> array_bytes{size.edges * (wide_entries ? 16 : 8)};
  for (const auto& [domain, name, file, classes] : graph.tensors) {
    array_bytes.push_back((domain == shard::Domain::kNodes ? size.nodes : size.edges) *
                          file.row().bytes());
  }
  RowOrder order{options.scratch, options.window_bytes};
  // The other half is for the slices, and for the shards on their way to the disk.
  const bool is_cached =
      std::reduce(array_bytes.begin(), array_bytes.end()) <= free_memory().bytes / 2;
  if (!is_cached || !options.slices) return order;
  const std::uint64_t spools = std::max<std::int64_t>(graph.edges.scratch()->allowance, 0);
  order.slice_bytes = slice_bytes_for(array_bytes, writers, spools + freed_by_cut(options, size));
  return order;
}

shard::Manifest write_shards(Graph& graph, const Numbering& numbering, const Options& options,
                             const io::Staging& staging, const Messages& say) {
  const int writers = std::min(options.threads, kMostWriters);
  const bool wide_entries =
      options.wide_entries || graph.edges.input_size() > std::numeric_limits<std::uint32_t>::max();
  const RowOrder order = choose_row_order(graph, options, writers, wide_entries);
  PlacedEdges edges{graph.edges, numbering};
  std::vector<OutputArray> arrays =
      graph_arrays(edges, graph.tensors, numbering, order, wide_entries);
  std::ranges::move(id_arrays(graph.nodes, numbering), std::back_inserter(arrays));
  Census census{arrays, numbering};
  std::vector<shard::ArrayPlan> plans(arrays.size());
  std::ranges::transform(arrays, plans.begin(), &OutputArray::plan);

  shard::Writer writer{staging.result(), shard::kUntypedFormat, plans};
  if (options.memory) writer.pass_by_cache();
  parallel_for(arrays.size(), writers, [&](std::size_t i) {
    arrays[i].fill([&](std::span<const std::byte> bytes) { writer.append(plans[i].name, bytes); });
  });
  shard::Manifest manifest =
      shard::untyped_manifest(numbering.parts, graph.nodes.kind, graph.nodes.first);
  manifest.cut_edges = census.cut_edges();
  shard::finish_set(writer, manifest, staging.result());
  census.report(say);
  return manifest;
}

}  // namespace

shard::Manifest partition_graph(Options options, const Messages& say) {
  check_options(options);
  io::Staging staging{options.out, {options.overwrite, shard::is_own_entry}};
  if (options.scratch.empty()) options.scratch = staging.folder();
  Graph graph = read_graph(options, say);
  if (options.parts > graph.nodes.count) {
    say.note(fmt::format("there are more parts than nodes, which leaves {} empty",
                         with_commas(options.parts - graph.nodes.count)));
  }

  const Stopwatch cutting;
  const Numbering numbering = cut_and_number(graph, options);
  say.note(fmt::format("cut into {} in {}", counted(options.parts, "part"),
                       format_seconds(cutting.seconds())));

  shard::Manifest manifest = write_shards(graph, numbering, options, staging, say);
  staging.publish();
  return manifest;
}

Balance balance_of(const shard::Manifest& manifest) {
  const auto largest_over_mean = [&](std::uint64_t shard::Part::* count, std::uint64_t total) {
    const std::uint64_t largest = std::ranges::max(manifest.parts(), {}, count).*count;
    if (total == 0) return 1.0;
    return static_cast<double>(largest * manifest.part_count()) / static_cast<double>(total);
  };
  return {largest_over_mean(&shard::Part::nodes, manifest.nodes()),
          largest_over_mean(&shard::Part::edges, manifest.edges())};
}

}  // namespace farhop::partition
