#pragma once

#include "partition/write/numbering.hpp"

namespace farhop::partition {

// Writes the set into `folder`, and uses up the graph's edges.
shard::Manifest write_shards(Graph& graph, const Numbering& numbering, const Options& options,
                             const io::Path& folder, const Messages& say);

}  // namespace farhop::partition
