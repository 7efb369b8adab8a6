#pragma once

#include <array>
#include <optional>

#include "farhop/sample/keys.hpp"
#include "farhop/sample/options.hpp"
#include "farhop/store/store.hpp"

namespace farhop::sample {

// The in-edges or the out-edges, with the indexes that were built over them.
struct Lists {
  const store::Graph* graph = nullptr;
  std::optional<store::SortedLists> by_weight;
  std::optional<store::SortedLists> by_time;
  std::optional<store::SortedLists> by_hash;
  std::optional<store::SortedLists> by_neighbor;

  // The index that edges are picked from. Null for uniform picks, which need none.
  const store::SortedLists* order_for(const Options& options) const;
};

// Refuses a tensor of classes, whose order and sizes mean nothing. `use` is such as "--time".
void require_numbers(const shard::Manifest& manifest, const std::string& tensor,
                     std::string_view use);

std::span<const store::Side> sides_of(Direction direction);

// What samplers and walkers draw from. Threads share it.
class Source {
 public:
  // Adds what the constructor will need. Refuses a tensor that is missing or has the wrong shape.
  static void add_needs(store::Contents& contents, const store::Shards& shards,
                        const Options& options, const WalkOptions& walk = {});

  // The same for options that need the same indexes, and empty if they need none.
  static std::string describe_indexes(const Options& options, const WalkOptions& walk);

  // Refuses a store that lacks what the options need.
  static void check_store(const store::Store& store, const Options& options);

  // Collective if the options need an index: for weights, times, LABOR, an induced subgraph,
  // strict negatives or node2vec's q.
  explicit Source(const store::Store& store, const Options& options = {},
                  const WalkOptions& walk = {});

  const store::Store& store() const { return store_; }
  const Lists& lists(store::Side side) const { return lists_[static_cast<std::size_t>(side)]; }
  // Null without times.
  const store::Tensor* times() const { return times_; }
  // For a Query. Refuses a list that doesn't fit the seeds or the options.
  std::vector<Key> time_keys(std::span<const Time> times, std::size_t seeds,
                             const Options& options) const;
  bool has_zero_weights() const { return has_zero_weights_; }
  // The indexes' tables that are read at the positions of in-edges.
  std::vector<const store::Table*> in_edge_tables() const;

  // Refuses other options than the constructor's if they need what it didn't build.
  void require(const Options& options, const WalkOptions& walk = {}) const;

 private:
  const store::Store& store_;
  std::array<Lists, 2> lists_;
  const store::Tensor* weights_ = nullptr;
  const store::Tensor* times_ = nullptr;
  bool has_zero_weights_ = false;
};

}  // namespace farhop::sample
