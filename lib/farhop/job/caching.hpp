#pragma once

#include <memory>
#include <span>
#include <vector>

#include "farhop/job/inference.hpp"
#include "farhop/job/run.hpp"
#include "farhop/job/seeds.hpp"
#include "farhop/sample/source.hpp"
#include "farhop/store/cache.hpp"

namespace farhop::job {

// What is read for each sampled node and edge.
store::Cache::Tables tables_for_batches(const sample::Source& source);
store::Cache::Tables tables_for_inference(const sample::Source& source, const Inference& inference);

// Collective. Fills each host's cache with what saves it the most traffic for its room, judging by
// the seeds that the host is to take and the fanout. Null if the job is better off without.
std::unique_ptr<store::Cache> make_cache(Run& run, const store::Cache::Tables& tables,
                                         const Seeds& seeds, std::span<const std::int64_t> fanout,
                                         std::uint64_t epochs = 1);

}  // namespace farhop::job
