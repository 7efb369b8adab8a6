#include "farhop/sample/source.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/field.hpp"

namespace farhop::sample {
namespace {

using store::Side;

constexpr std::array kSides{Side::kIn, Side::kOut};

// The indexes that options need over one side's lists.
struct Needs {
  Needs(Side side, const Options& options, const WalkOptions& walk)
      : is_followed{std::ranges::count(sides_of(options.direction), side) != 0},
        weights{is_followed && !options.weight.empty()},
        times{is_followed && !options.time.empty()},
        hashes{is_followed && options.strategy == Strategy::kLabor},
        neighbors{(is_followed && walk.q != 1) ||
                  (side == Side::kIn &&
                   (options.strict_negatives || options.subgraph == Subgraph::kInduced))} {}

  std::uint64_t edge_bytes() const {
    return std::ranges::count(std::array{weights, times, hashes, neighbors}, true) *
           store::SortedLists::kEdgeBytes;
  }

  bool is_followed, weights, times, hashes, neighbors;
};

// The tensors of weights and of times, where the options name any.
std::vector<shard::TensorInfo> tensors_for(const store::Shards& shards, const Options& options) {
  std::vector<shard::TensorInfo> found;
  const auto find = [&](const std::string& name, std::string_view option, bool of_edges_only) {
    if (name.empty()) return;
    std::vector<std::string> others;
    for (const shard::TensorInfo& tensor : shards.manifest().tensors()) {
      if (tensor.row.width() != 1 || (of_edges_only && tensor.domain != shard::Domain::kEdges)) {
        continue;
      }
      if (tensor.name == name) {
        require_numbers(shards.manifest(), name, option);
        return found.push_back(tensor);
      }
      if (shards.manifest().classes_of(tensor.name) == nullptr) others.push_back(tensor.name);
    }
    reject(
        "{0} needs a tensor with one number for each {1}, and '{2}' is none. {3} has {4}.\nAdd one "
        "with: farhop attach {3} --edge-data NAME=FILE",
        option, of_edges_only ? "edge" : "edge or node", name, shards.folder(),
        others.empty() ? "no such tensor" : fmt::to_string(fmt::join(others, ", ")));
  };
  find(options.weight, option_name("weight"), true);
  find(options.time, option_name("time"), false);
  return found;
}

}  // namespace

void require_numbers(const shard::Manifest& manifest, const std::string& tensor,
                     std::string_view use) {
  const shard::Classes* classes = manifest.classes_of(tensor);
  if (classes == nullptr) return;
  reject(
      "the tensor '{}' can't be used for {}: it was read from text{}, so it holds the numbers of "
      "{}, "
      "which measure nothing.\nSave that column as plain numbers or ISO 8601 dates, and partition "
      "or attach it again.",
      tensor, use, classes->names.empty() ? "" : " such as " + io::shown(classes->names.front()),
      counted(classes->count, "class", "classes"));
}

std::span<const Side> sides_of(Direction direction) {
  if (direction == Direction::kBoth) return kSides;
  return std::span{kSides}.subspan(direction == Direction::kIn ? 0 : 1, 1);
}

const store::SortedLists* Lists::order_for(const Options& options) const {
  if (!options.weight.empty()) return &by_weight.value();
  if (!options.time.empty()) return &by_time.value();
  return options.strategy == Strategy::kLabor ? &by_hash.value() : nullptr;
}

void Source::add_needs(store::Contents& contents, const store::Shards& shards,
                       const Options& options, const WalkOptions& walk) {
  for (const shard::TensorInfo& tensor : tensors_for(shards, options)) contents.add(tensor);
  contents.out_edges |= options.direction != Direction::kIn;
  contents.later_in_edge_bytes += Needs{Side::kIn, options, walk}.edge_bytes();
  contents.later_out_edge_bytes += Needs{Side::kOut, options, walk}.edge_bytes();
}

std::string Source::describe_indexes(const Options& options, const WalkOptions& walk) {
  std::string text;
  for (const Side side : kSides) {
    const Needs needs{side, options, walk};
    if (needs.edge_bytes() == 0) continue;
    text += fmt::format("({}-edges by weight '{}', time '{}', hash {}, neighbour {})",
                        side == Side::kIn ? "in" : "out", needs.weights ? options.weight : "",
                        needs.times ? options.time : "", needs.hashes, needs.neighbors);
  }
  return text;
}

void Source::check_store(const store::Store& store, const Options& options) {
  for (const shard::TensorInfo& tensor : tensors_for(store.shards(), options)) {
    if (store.find(tensor.name) == nullptr)
      reject("open the store with the tensor {}.", tensor.name);
  }
  if (options.direction != Direction::kIn && store.out_edges() == nullptr) {
    reject("open the store with {}, to follow out-edges.", option_name("out_edges"));
  }
}

Source::Source(const store::Store& store, const Options& options, const WalkOptions& walk)
    : store_{store}, lists_{Lists{&store.graph()}, Lists{store.out_edges()}} {
  check_store(store, options);
  const store::Shards& shards = store.shards();
  weights_ = store.find(options.weight);
  times_ = store.find(options.time);
  std::atomic<bool> has_zeros = false;
  for (const Side side : kSides) {
    Lists& lists = lists_[static_cast<std::size_t>(side)];
    const auto build = [&](auto& index, const auto& rule) {
      index.emplace(shards, *lists.graph, rule);
    };
    const Needs needs{side, options, walk};
    if (needs.weights) build(lists.by_weight, by_weight(*weights_, has_zeros));
    if (needs.times) build(lists.by_time, by_time(*times_));
    if (needs.hashes) build(lists.by_hash, by_hash(*lists.graph));
    if (needs.neighbors) build(lists.by_neighbor, by_neighbor());
  }
  if (options.weight.empty()) return;
  has_zero_weights_ = std::ranges::max(shards.cluster().all_gather_values<int>(has_zeros)) != 0;
}

std::vector<Key> Source::time_keys(std::span<const Time> times, std::size_t seeds,
                                   const Options& options) const {
  if (options.time.empty() || options.before) {
    reject("times for the seeds need {}, and take the place of {}", option_name("time"),
           option_name("before"));
  }
  if (times.size() != seeds) {
    reject("that is {} for {}. Give one for each", counted(times.size(), "time"),
           counted(seeds, "seed"));
  }
  std::vector<Key> keys(times.size());
  std::ranges::transform(times, keys.begin(), [&](Time time) {
    return time_key(times_->row.dtype, time, options.strictly_before);
  });
  return keys;
}

std::vector<const store::Table*> Source::in_edge_tables() const {
  const Lists& in = lists(Side::kIn);
  std::vector<const store::Table*> tables;
  for (const auto* index : {&in.by_weight, &in.by_time, &in.by_hash, &in.by_neighbor}) {
    if (!*index) continue;
    tables.push_back(&(*index)->keys());
    tables.push_back(&(*index)->places());
  }
  return tables;
}

void Source::require(const Options& options, const WalkOptions& walk) const {
  // Without an index, an induced subgraph reads whole lists.
  Options strict = options;
  strict.subgraph = Subgraph::kDirectional;
  for (const Side side : kSides) {
    const Lists& has = lists(side);
    const Needs needs{side, strict, walk};
    const auto check = [&](bool is_needed, bool is_there, std::string_view flags,
                           std::string_view member, std::string_view value = {}) {
      if (!is_needed || is_there) return;
      const bool has_one_side = lists(Side::kOut).graph == nullptr;
      reject(
          "that needs {}",
          flag_or_member(
              fmt::format("a start with {}", flags),
              fmt::format("an index. Open the graph with {}{}.", option_name(member, value),
                          has_one_side ? "" : " and " + option_name("indexes.direction", "both"))));
    };
    check(needs.is_followed, has.graph != nullptr, "--direction out or both", "out_edges");
    check(needs.weights, has.by_weight && weights_->name == options.weight,
          "--weight and that --direction", "indexes.weight", options.weight);
    check(needs.times, has.by_time && times_->name == options.time, "--time and that --direction",
          "indexes.time", options.time);
    check(needs.hashes, has.by_hash.has_value(), "--strategy labor and that --direction",
          "indexes.labor");
    check(needs.neighbors, has.by_neighbor.has_value(), "a --q other than 1, and that --direction",
          "indexes.neighbors");
  }
}

}  // namespace farhop::sample
