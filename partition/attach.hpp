#pragma once

#include <vector>

#include "partition/messages.hpp"
#include "partition/options.hpp"

namespace farhop::partition {

struct AttachOptions {
  io::Path graph;
  std::vector<TensorSource> tensors;
  io::Path scratch;  // by default, `graph`
  std::uint64_t window_bytes = Options{}.window_bytes;
  bool overwrite = false;
  // Whose tensors they are, in a typed graph. An edge type's reverse gets them too.
  std::string node_type;
  std::string edge_type;
};

// Adds the user's tensors to a shard set, all or none, with the rows that partitioning would have
// given them. The nodes' ids are held in memory; the tensors and the edges are streamed.
void attach(AttachOptions options, const Messages& say);

}  // namespace farhop::partition
