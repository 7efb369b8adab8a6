// Neighbour sampling and random walks. The options mean what the commands' do.
//
// A constructor is collective if it needs an index: with a weight, a time, LABOR, an induced
// subgraph, strict negatives, or a q other than 1. So is close() then. All that need the same index
// share it, and it is freed once they have all been closed, or with its store. With
// StoreOptions::indexes, none of this is collective.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "farhop/api/store.hpp"
#include "farhop/sample/kinds.hpp"

namespace farhop {

namespace api {
struct SamplerState;
}

// A member for each row of the table, such as fanout, replace, seed, weight and time.
struct SamplerOptions {
#define FARHOP_SAMPLING_OPTION(Type, name, initial, ...) Type name = initial;
#include "farhop/sample/option_table.def"
};

// The same seeds, options and key give the same batch on any rank of any job.
struct BatchKey {
  std::uint64_t batch = 0;
  std::uint64_t epoch = 0;
};

// A handle that threads may share. It keeps buffers for as many as have sampled at once.
class NeighborSampler {
 public:
  NeighborSampler(const Graph& graph, const SamplerOptions& options);

  // `times` is empty, or has one for each seed or link.
  Batch sample(const Nodes& seeds, BatchKey key = {}, std::span<const Time> times = {}) const;
  Batch sample_links(const Nodes& sources, const Nodes& targets, BatchKey key = {},
                     std::span<const Time> times = {}) const;

  // Later calls throw Error. Its batches stay as they are.
  void close() const;

 private:
  std::shared_ptr<api::SamplerState> state_;
};

struct WalkerOptions {
  // The table gives length, walks, p, q and restart.
#define FARHOP_WALK_OPTION(Type, name, initial, ...) Type name = initial;
#include "farhop/sample/option_table.def"
  std::string weight = {};
  Direction direction = Direction::kIn;
  std::uint64_t seed = 0;
  // In a graph with types. If any type on the path has text ids, all of a walk's ids are text.
  std::vector<std::string> metapath = {};
  std::string node_type = {};  // default: where the metapath starts
};

// Walk i is the nodes from offsets[i] up to offsets[i + 1]. It is short if it met a dead end.
struct Walks {
  Nodes nodes;
  std::vector<std::size_t> offsets;
};

// A handle that threads may share.
class Walker {
 public:
  Walker(const Graph& graph, const WalkerOptions& options);

  Walks walk(const Nodes& seeds, BatchKey key = {}) const;
  void close() const;

 private:
  std::shared_ptr<api::SamplerState> state_;
};

}  // namespace farhop
