// A heterogeneous dataset of the Open Graph Benchmark, such as ogbn-mag, as its archive unpacks.
#pragma once

#include <optional>

#include "partition/messages.hpp"
#include "partition/schema/schema.hpp"

namespace farhop::partition {

// Empty if options.edges is no such folder. Either option for reverses gives each edge type a
// second one, rev_RELATION.
std::optional<Schema> ogb_schema(const Options& options, const Messages& say);

}  // namespace farhop::partition
