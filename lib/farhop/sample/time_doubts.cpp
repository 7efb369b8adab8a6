#include "farhop/sample/time_doubts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "farhop/core/option_name.hpp"

namespace farhop::sample {
namespace {

constexpr std::uint64_t kTimesToLookAt = 4096;
// 1973 and 5138. Years, days and 20210131 are less, and milliseconds more.
constexpr double kLeastSeconds = 1e8;
constexpr double kMostSeconds = 1e11;
constexpr std::int64_t kLatestEdges = 64;

// How many links have an edge between their ends in the batch, and for times of edges at their own
// time.
std::size_t count_revealed(const Batch& batch, const store::Tensor& times, const Query& links) {
  std::vector<std::int64_t> targets(batch.sources.size());
  batch.targets(0, targets);
  const bool of_edges = times.domain == shard::Domain::kEdges;
  const std::vector<Key> keys =
      of_edges ? edge_time_keys(times, batch.positions) : std::vector<Key>{};
  std::set<std::size_t> revealed;
  for (std::size_t edge = 0; edge < targets.size(); ++edge) {
    const std::size_t link = batch.trees[batch.sources[edge]] % links.nodes.size();
    if (std::minmax(batch.nodes[batch.sources[edge]], batch.nodes[targets[edge]]) ==
            std::minmax(links.nodes[link], links.targets[link]) &&
        (!of_edges || keys[edge] == links.times[link])) {
      revealed.insert(link);
    }
  }
  return revealed.size();
}

}  // namespace

void doubt_dates(const store::Tensor& times, const Notify& warn) {
  const store::Table& table = *times.table;
  std::vector<double> values(std::min(kTimesToLookAt, table.end_row() - table.first_row()));
  if (values.empty()) return;
  convert(times.row.dtype, store::RangeFetch{}.get(table, table.first_row(), values.size()),
          std::span{values});
  const auto is_seconds = [](double time) {
    return std::abs(time) >= kLeastSeconds && std::abs(time) <= kMostSeconds;
  };
  if (std::ranges::any_of(values, is_seconds)) return;
  warn(fmt::format(
      "a date stands for Unix seconds, but the tensor '{}' holds times such as {}.\nIf it has "
      "another unit, give numbers in that unit.",
      times.name, values.front()));
}

bool may_reveal_links(const Query& seeds, const Options& options) {
  return !seeds.targets.empty() && !seeds.times.empty() &&
         options.exclude != Exclude::kLinksAndReverses;
}

void doubt_link_times(NeighborSampler& sampler, const store::Tensor& times, const Query& links,
                      const Options& options, const Notify& warn) {
  const bool of_edges = times.domain == shard::Domain::kEdges;
  if (of_edges && options.strictly_before) return;
  const Options latest{.fanout = {kLatestEdges},
                       .strategy = Strategy::kLast,
                       .time = options.time,
                       .direction = options.direction,
                       .exclude = options.exclude};
  const std::size_t count = count_revealed(sampler.sample(links, latest), times, links);
  if (count == 0) return;
  warn(fmt::format(
      "a link's subgraph may hold the answer: for {} of the {} checked, the graph has "
      "the link or its reverse at the "
      "link's own time.\nPass {}{}.",
      with_commas(count), counted(links.nodes.size(), "link"),
      of_edges ? option_name("strictly_before") + " or " : "", option_name("exclude", "both")));
}

}  // namespace farhop::sample
