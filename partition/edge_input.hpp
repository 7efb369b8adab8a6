// The formats of edge files. Each reader adds to `edges`, and says through `note` what it
// understood.
#pragma once

#include "farhop/core/text.hpp"
#include "farhop/io/input_stream.hpp"
#include "partition/edge_list.hpp"
#include "partition/node_ids.hpp"
#include "partition/options.hpp"

namespace farhop::partition {

struct EdgeReading {
  const EdgeSource& source;
  IdMapper& ids;
  EdgeList& edges;
  int threads;
  const Notify& note;
};

void read_edge_table(io::InputStream& input, const EdgeReading& reading);
void read_edge_array(const EdgeReading& reading);

// Tells the format by the file's content.
void read_edges(const EdgeReading& reading);

}  // namespace farhop::partition
