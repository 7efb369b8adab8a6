#pragma once

#include <memory>
#include <span>
#include <vector>

#include "farhop/job/run.hpp"
#include "farhop/job/seeds.hpp"
#include "farhop/store/cache.hpp"

namespace farhop::job {

// Collective. Fills each host's cache with what saves it the most traffic for its room, judging by
// the seeds that the host is to take and the fanout. Null if the job is better off without.
std::unique_ptr<store::Cache> make_cache(Run& run, const store::Cache::Tables& tables,
                                         const Seeds& seeds, std::span<const std::int64_t> fanout);

}  // namespace farhop::job
