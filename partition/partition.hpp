// From the user's files to a published shard set: read, cut, number, write.
#pragma once

#include "farhop/shard/manifest.hpp"
#include "partition/messages.hpp"
#include "partition/options.hpp"

namespace farhop::partition {

// The same input and seed give the same bytes on any number of threads and in any memory.
// Nothing is left on failure.
shard::Manifest partition_graph(Options options, const Messages& say);

// The largest part's count over the mean of all parts, so 1 is perfect.
struct Balance {
  double nodes = 1;
  double edges = 1;
};
Balance balance_of(const shard::Manifest& manifest);

}  // namespace farhop::partition
