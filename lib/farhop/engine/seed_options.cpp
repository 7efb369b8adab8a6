#include "farhop/engine/seed_options.hpp"

#include <algorithm>
#include <cctype>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/engine/carried_column.hpp"
#include "farhop/sample/times.hpp"

namespace farhop::engine {
namespace {

void check_carried(const SeedOptions& seeds, const std::string& name) {
  const auto is_sign = [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '-'; };
  if (std::ranges::any_of(name, is_sign)) {
    reject(
        "'{}' can't name an array. Put commas between names, and write _ for a space or another "
        "sign in a column's header.",
        name);
  }
  shard::check_tensor_name(name);
  if (std::ranges::count(seeds.carried, name) > 1) reject("the column {} is named twice.", name);
  if (name == kInputId) return;
  if (name != kSeedTime) {
    if (!seeds.file.empty()) return;
    reject("there is no file of seeds to have a column '{}'.\n{}", name, seeds.cure_for_column);
  }
  if (seeds.sampling.time.empty()) reject("seed_time needs {}.", option_name("time"));
  if (!seeds.has_seed_time()) {
    reject("a link has no one seed_time if its ends have their own. Give {} or {}.",
           seed_times_name(), option_name("before"));
  }
}

void check_negative_ends(const SeedOptions& seeds) {
  for (std::size_t end = 0; end < seeds.negative_ends.size(); ++end) {
    if (!seeds.negative_ends[end].is_given() || seeds.sampling.negatives > 0) continue;
    reject("{} needs {}.", option_name(kNegativeEndNames[end]), option_name("negatives"));
  }
  if (seeds.sampling.has_triplets() && seeds.negative_ends.front().is_given()) {
    reject("a triplet keeps its link's source. Leave out {} or {}.",
           option_name(kNegativeEndNames.front()), option_name("negative_mode", "triplet"));
  }
}

}  // namespace

bool SeedOptions::has(std::size_t column) const {
  if (column == kNodes) return list || !file.empty();
  if (column == kTimes) return list ? !list->times.empty() : !times.empty();
  return are_links && (column == kTargets || !list || !list->labels.empty());
}

std::string seed_times_name() { return flag_or_member("--seed-times", "times"); }

void check_seed_options(const SeedOptions& seeds) {
  if (seeds.has(kTimes) && (seeds.sampling.time.empty() || seeds.sampling.before)) {
    reject("{} needs {}, and takes the place of {}.", seed_times_name(), option_name("time"),
           option_name("before"));
  }
  if (seeds.are_links && !seeds.has(kNodes)) reject("links need a file. Name one.");
  if (seeds.batch_size == 0 || seeds.batch_size > kLargestBatch) {
    reject("{} takes 1 to {}, not {}.", option_name("batch_size"), with_commas(kLargestBatch),
           seeds.batch_size);
  }
  sample::check_for_seeds(seeds.sampling, seeds.are_links);
  check_negative_ends(seeds);
  for (const std::string& name : seeds.carried) check_carried(seeds, name);
}

void check_carried_names(const SeedOptions& seeds, const std::vector<std::string>& tensors) {
  for (const std::string_view name : kTripletArrays) {
    const auto uses = std::ranges::count(tensors, name) + std::ranges::count(seeds.carried, name);
    if (!seeds.sampling.has_triplets() || uses == 0) continue;
    reject("triplets need the name {} for themselves. Give {} without it.", name,
           option_name("tensors"));
  }
  for (const std::string& name : seeds.carried) {
    if (std::ranges::count(tensors, name) == 0) continue;
    reject("both a tensor and a column of the seeds would be the batches' {}. Give {} without it.",
           name, option_name("tensors"));
  }
}

void check_seeds_fit(const SeedOptions& seeds, const shard::Manifest& manifest) {
  const sample::SeedTypes types = seeds.types(manifest);
  const sample::Options& sampling = seeds.sampling;
  const bool is_empty = seeds.list && seeds.list->nodes.empty();
  if (sampling.time.empty() || sampling.before || seeds.has(kTimes) || is_empty) return;
  for (const TypeIndex type : {types.nodes, types.targets}) {
    if (manifest.catalog.arrays.contains(manifest.node_types[type].tensor_array(sampling.time))) {
      continue;
    }
    sample::reject_untimed_seeds(manifest, sampling.time, type,
                                 fmt::format("one too.\nPass {} for all, or {} with one for each.",
                                             flag_or_member("--before T", "before"),
                                             flag_or_member("--seed-times FILE", "times")));
  }
}

}  // namespace farhop::engine
