#include "farhop/sample/time_doubts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "farhop/core/option_name.hpp"
#include "farhop/io/date.hpp"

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

std::vector<double> first_times(const store::Tensor& times) {
  const store::Table& table = *times.table;
  std::vector<double> values(std::min(kTimesToLookAt, table.end_row() - table.first_row()));
  if (values.empty()) return values;
  convert(times.row.dtype, store::RangeFetch{}.get(table, table.first_row(), values.size()),
          std::span{values});
  return values;
}

bool is_seconds(double time) {
  return std::abs(time) >= kLeastSeconds && std::abs(time) <= kMostSeconds;
}

}  // namespace

void doubt_dates(const store::Tensor& times, const Notify& warn) {
  const std::vector<double> values = first_times(times);
  if (values.empty() || std::ranges::any_of(values, is_seconds)) return;
  warn(fmt::format(
      "a date stands for Unix seconds, but the tensor '{}' holds times such as {}.\nIf it has "
      "another unit, give numbers in that unit.",
      times.name, values.front()));
}

void doubt_number(const store::Tensor& times, Time time, const Notify& warn) {
  const auto* number = std::get_if<std::int64_t>(&time);
  if (number == nullptr) return;
  const std::string digits = std::to_string(*number);
  if (digits.size() != 8 && digits.size() != 14) return;
  const std::string format = digits.size() == 8 ? "%Y%m%d" : "%Y%m%d%H%M%S";
  if (!io::parse_date(digits, format)) return;
  const std::vector<double> values = first_times(times);
  if (2 * std::ranges::count_if(values, is_seconds) <= std::ssize(values)) return;
  warn(fmt::format(
      "the time {} is read as a number, but looks like a date, and the tensor '{}' seems to hold "
      "Unix seconds.\nIf it is a date, {}.",
      digits, times.name, flag_or_member("pass --date-format " + format, "give its Unix seconds")));
}

void doubt_before(const store::Store& store, const Options& options, const Notify& warn) {
  if (!options.before) return;
  const store::Tensor& times = *store.find(options.time);
  options.before_is_date ? doubt_dates(times, warn) : doubt_number(times, *options.before, warn);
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
