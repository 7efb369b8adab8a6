#include "partition/partition.hpp"

#include <algorithm>

#include "farhop/core/clock.hpp"
#include "farhop/core/parallel.hpp"
#include "farhop/io/publish.hpp"
#include "partition/arrays.hpp"
#include "partition/cut.hpp"

namespace farhop::partition {
namespace {

// Each writer holds a window, and more of them would only queue for the disk.
constexpr int kMostWriters = 4;

Numbering cut_and_number(const Graph& graph, const Options& options, shard::Manifest& manifest) {
  const Degrees degrees{graph.edges, graph.nodes.count, options.threads};
  const std::vector<PartId> part_of =
      cut_graph(graph.edges, degrees, options.parts, options.seed, options.threads);
  graph.edges.for_each([&](Edge edge, std::uint64_t) {
    manifest.cut_edges += part_of[edge.source] != part_of[edge.target] ? 1 : 0;
  });
  Numbering numbering{part_of, options.parts, degrees};
  manifest.parts = numbering.parts;
  return numbering;
}

void write_shards(const Graph& graph, const Numbering& numbering, const Options& options,
                  const io::Staging& staging, shard::Manifest& manifest) {
  const Workspace workspace{staging.folder(), options.window_bytes};
  std::vector<OutputArray> arrays = graph_arrays(graph, numbering, workspace);
  std::ranges::move(id_arrays(graph.nodes, numbering), std::back_inserter(arrays));
  std::vector<shard::ArrayPlan> plans(arrays.size());
  std::ranges::transform(arrays, plans.begin(), &OutputArray::plan);

  shard::Writer writer{staging.result(), plans};
  parallel_for(arrays.size(), std::min(options.threads, kMostWriters), [&](std::size_t i) {
    arrays[i].fill([&](std::span<const std::byte> bytes) { writer.append(plans[i].name, bytes); });
  });
  shard::finish_set(writer, manifest, staging.result());
}

}  // namespace

shard::Manifest partition_graph(const Options& options, const Notify& note) {
  if (options.parts < 1 || options.parts > kMaxParts) {
    reject("--parts must be from 1 to {}.", kMaxParts);
  }
  io::Staging staging{options.out, {options.overwrite, shard::is_shard_file}};
  const Graph graph = read_graph(options, note);
  if (options.parts > graph.nodes.count) {
    note(fmt::format("there are more parts than nodes, which leaves {} empty",
                     with_commas(options.parts - graph.nodes.count)));
  }

  const Stopwatch cutting;
  shard::Manifest manifest{.id_kind = graph.nodes.kind, .first_id = graph.nodes.first};
  const Numbering numbering = cut_and_number(graph, options, manifest);
  note(fmt::format("cut into {} in {}", counted(options.parts, "part"),
                   format_seconds(cutting.seconds())));

  write_shards(graph, numbering, options, staging, manifest);
  staging.publish();
  return manifest;
}

Balance balance_of(const shard::Manifest& manifest) {
  const auto largest_over_mean = [&](std::uint64_t shard::Part::* count, std::uint64_t total) {
    const std::uint64_t largest = std::ranges::max(manifest.parts, {}, count).*count;
    if (total == 0) return 1.0;
    return static_cast<double>(largest * manifest.parts.size()) / static_cast<double>(total);
  };
  return {largest_over_mean(&shard::Part::nodes, manifest.nodes()),
          largest_over_mean(&shard::Part::edges, manifest.edges())};
}

}  // namespace farhop::partition
