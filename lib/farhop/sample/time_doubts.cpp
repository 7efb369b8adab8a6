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

// Adds the links that have an edge of this type between their ends in the batch, and if the type
// has times, at their own time.
void add_revealed(const Batch& batch, const Source& source, TypeIndex edge_type, const Query& links,
                  bool strictly, std::set<std::size_t>& revealed) {
  const shard::Types& types = source.store().manifest();
  const TypeIndex own = batch.seed_types.links.value();
  const bool holds_reverses = may_hold_reverses(types, edge_type, own);
  const store::Tensor* times = source.times()->of(shard::Domain::kEdges, edge_type);
  if ((edge_type != own && !holds_reverses) || (times != nullptr && strictly)) return;
  const EdgeSet& edges = batch.edge_sets[edge_type];
  const NodeSet& from = batch.node_sets[types.edge_types[edge_type].source];
  const NodeSet& to = batch.node_sets[types.edge_types[edge_type].target];
  std::vector<std::int64_t> targets(edges.size());
  edges.targets(0, targets);
  const std::vector<Key> keys =
      times != nullptr ? source.times()->edge_keys(*times, edges.positions) : std::vector<Key>{};
  for (std::size_t edge = 0; edge < targets.size(); ++edge) {
    const std::size_t link = from.trees[edges.sources[edge]] % links.nodes.size();
    const std::pair ends{from.nodes[edges.sources[edge]], to.nodes[targets[edge]]};
    const bool joins_them =
        (edge_type == own && ends == std::pair{links.nodes[link], links.targets[link]}) ||
        (holds_reverses && ends == std::pair{links.targets[link], links.nodes[link]});
    if (joins_them && (keys.empty() || keys[edge] == links.times[link])) revealed.insert(link);
  }
}

std::vector<double> first_times(const Times& times) {
  std::vector<double> values;
  for (const store::Tensor* tensor : times.tensors()) {
    const store::Table& table = *tensor->table;
    const std::uint64_t count = std::min(kTimesToLookAt, table.end_row() - table.first_row());
    if (count == 0) continue;
    values.resize(values.size() + count);
    convert(tensor->row.dtype, store::RangeFetch{}.get(table, table.first_row(), count),
            std::span{values}.last(count));
  }
  return values;
}

bool is_seconds(double time) {
  return std::abs(time) >= kLeastSeconds && std::abs(time) <= kMostSeconds;
}

}  // namespace

void doubt_dates(const Times& times, const Notify& warn) {
  const std::vector<double> values = first_times(times);
  if (values.empty() || std::ranges::any_of(values, is_seconds)) return;
  warn(fmt::format(
      "a date stands for Unix seconds, but the tensor '{}' holds times such as {}.\nIf it has "
      "another unit, give numbers in that unit.",
      times.name(), values.front()));
}

void doubt_number(const Times& times, Time time, const Notify& warn) {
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
      digits, times.name(),
      flag_or_member("pass --date-format " + format, "give its Unix seconds")));
}

void doubt_before(const store::Store& store, const Options& options, const Notify& warn) {
  if (!options.before) return;
  const Times times{store, options.time};
  options.before_is_date ? doubt_dates(times, warn) : doubt_number(times, *options.before, warn);
}

bool may_reveal_links(const Query& seeds, const Options& options) {
  return !seeds.targets.empty() && !seeds.times.empty() &&
         options.exclude != Exclude::kLinksAndReverses;
}

void doubt_link_times(NeighborSampler& sampler, const Source& source, const Query& links,
                      const Options& options, const Notify& warn) {
  const shard::Types& types = source.store().manifest();
  const TypeIndex own = types.edge_type_called(options.edge_type);
  const bool of_edges = source.times()->of(shard::Domain::kEdges, own) != nullptr;
  const Options latest{.fanout = {kLatestEdges},
                       .strategy = Strategy::kLast,
                       .time = options.time,
                       .direction = options.direction,
                       .exclude = options.exclude,
                       .edge_type = options.edge_type};
  const Batch& batch = sampler.sample(links, latest);
  std::set<std::size_t> revealed;
  for (TypeIndex type = 0; type < types.edge_types.size(); ++type) {
    add_revealed(batch, source, type, links, options.strictly_before, revealed);
  }
  if (revealed.empty()) return;
  warn(fmt::format(
      "a link's subgraph may hold the answer: for {} of the {} checked, the graph has "
      "the link or its reverse at the "
      "link's own time.\nPass {}{}.",
      with_commas(revealed.size()), counted(links.nodes.size(), "link"),
      of_edges ? option_name("strictly_before") + " or " : "", option_name("exclude", "both")));
}

}  // namespace farhop::sample
