#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "farhop/api/store.hpp"

namespace farhop {

namespace api {
struct SamplerState;
}

struct SamplerOptions {
  // In-neighbours for each hop, from the seeds outwards. -1 takes every one.
  std::vector<std::int64_t> fanout = {};
  bool replace = false;
  std::uint64_t seed = 0;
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

  Batch sample(const Nodes& seeds, BatchKey key = {}) const;

 private:
  std::shared_ptr<api::SamplerState> state_;
};

}  // namespace farhop
