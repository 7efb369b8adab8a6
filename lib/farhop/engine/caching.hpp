// Chooses what each host copies from the others.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>

#include "farhop/engine/seeds.hpp"
#include "farhop/sample/source.hpp"
#include "farhop/store/cache.hpp"

namespace farhop::engine {

class Inference;

// What is read for each sampled node and edge.
store::Cache::Tables tables_for_batches(const sample::Source& source);
store::Cache::Tables tables_for_inference(const sample::Source& source, const Inference& inference);

// The sampling that a cache is to serve.
struct ExpectedWork {
  std::vector<const Seeds*> seeds;  // each list has batches of its own
  const sample::Options& sampling;
  std::uint64_t epochs = 1;
};

// For requests that are unknown in advance: every node of the options' type, or if they name none,
// of each type. Not collective unless `storage` makes it so.
std::deque<Seeds> every_node(const store::Store& store, SeedOptions options,
                             Seeds::Storage storage);
std::vector<const Seeds*> addresses_of(const std::deque<Seeds>& lists);

// Collective. Fills each host's cache with what saves it the most traffic for its room, judging by
// the seeds that the host is to take. Without `asked`, it takes as many bytes as pay. Null on one
// host, or if 0 bytes are asked for.
std::unique_ptr<store::Cache> make_cache(const store::Store& store,
                                         std::optional<std::uint64_t> asked,
                                         const store::Cache::Tables& tables,
                                         const ExpectedWork& work);

}  // namespace farhop::engine
