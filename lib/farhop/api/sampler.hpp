// Neighbour sampling and random walks. The options mean what the commands' do.
//
// A constructor is collective if it needs an index: with a weight, a time, LABOR, an induced
// subgraph, strict negatives, or a q other than 1. The index stays until the cluster finishes, and
// later samplers that need the same share it.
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

struct SamplerOptions {
  // Neighbours for each hop, from the seeds outwards. -1 takes every one.
  std::vector<std::int64_t> fanout = {};
  bool replace = false;
  std::uint64_t seed = 0;
  Strategy strategy = Strategy::kRandom;
  std::string weight = {};  // an edge tensor
  std::string time = {};    // an edge or node tensor
  std::optional<Time> before = {};
  bool disjoint = false;
  Direction direction = Direction::kIn;
  Subgraph subgraph = Subgraph::kDirectional;
  // These are for sample_links.
  std::int64_t negatives = 0;
  bool strict_negatives = false;
  Exclude exclude = Exclude::kNone;
  // With times, leaves out what has the seed's very time.
  bool strictly_before = false;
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

 private:
  std::shared_ptr<api::SamplerState> state_;
};

struct WalkerOptions {
  std::int64_t length = 1;  // in steps
  std::int64_t walks = 1;   // from each seed
  double p = 1;
  double q = 1;
  double restart = 0;
  std::string weight = {};
  Direction direction = Direction::kIn;
  std::uint64_t seed = 0;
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

 private:
  std::shared_ptr<api::SamplerState> state_;
};

}  // namespace farhop
