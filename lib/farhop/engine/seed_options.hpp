#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "farhop/core/ids.hpp"
#include "farhop/core/text.hpp"
#include "farhop/sample/typed_options.hpp"
#include "farhop/shard/manifest.hpp"

namespace farhop::engine {

inline constexpr std::uint64_t kLargestBatch = 1 << 30;

// The lists of a sample::Query. Carried columns are numbered on from kQueryColumns.
enum QueryColumn : std::size_t { kNodes, kTargets, kLabels, kTimes, kQueryColumns };

// Seeds that a program has in memory. Each list but the first is empty, or has one for each seed.
struct SeedList {
  std::vector<NodeId> nodes;
  std::vector<NodeId> targets;
  std::vector<float> labels;
  std::vector<Time> times;
  IntegerIds input_ids;  // default: their places in this list
};

// The nodes that one end of each negative is drawn from, if not from all.
struct NegativeEnd {
  io::Path file;
  std::optional<std::vector<NodeId>> list;  // in place of the file

  bool is_given() const { return list || !file.empty(); }
};
using NegativeEnds = std::array<NegativeEnd, 2>;  // by sample::LinkEnd
inline constexpr std::array<const char*, 2> kNegativeEndNames{"negative_sources",
                                                              "negative_targets"};

struct SeedOptions {
  io::Path file;  // empty: every node, in input order
  bool are_links = false;
  bool uses_labels = true;  // of links
  io::Path times;
  std::string date_format;           // of their dates; empty: ISO 8601
  std::optional<SeedList> list;      // in place of the files
  std::vector<std::string> carried;  // input_id, seed_time or columns of the file
  // What to tell a user who has named a column that isn't there.
  std::string cure_for_column = "Name a column of its header.";
  // Names that the user asked for and that mean something else, even if the file has such a column.
  std::vector<std::string> shadowing;
  sample::Options sampling;  // that the seeds are for
  NegativeEnds negative_ends;
  std::uint64_t batch_size = 1024;
  Order order = Order::kGiven;
  // Both are called on the rank that reads the files.
  Notify note = [](const std::string&) {};
  Notify warn = [](const std::string&) {};

  // Refuses types that the graph doesn't have.
  sample::SeedTypes types(const shard::Types& graph) const {
    return sample::seed_types(graph, sampling, are_links);
  }
  // Whether the files or the list give that QueryColumn.
  bool has(std::size_t column) const;
  // Whether each seed is sampled at one time, which is then its seed_time.
  bool has_seed_time() const {
    return !sampling.time.empty() && (sampling.before || has(kTimes) || !are_links);
  }
};

// Refuses seeds that don't fit their sampling, and carried columns that they can't have.
void check_seed_options(const SeedOptions& seeds);
// Refuses a carried column that has the name of one of the batches' tensors, and either of
// them under a name that triplets need.
void check_carried_names(const SeedOptions& seeds, const std::vector<std::string>& tensors);
// Refuses seeds whose types the graph doesn't have, or that have no time to be sampled at.
void check_seeds_fit(const SeedOptions& seeds, const shard::Manifest& manifest);
// The option that gives each seed a time, for messages.
std::string seed_times_name();

}  // namespace farhop::engine
