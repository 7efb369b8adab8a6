// The formats of edge files. Each reader says through `note` what it understood.
#pragma once

#include "farhop/core/text.hpp"
#include "farhop/io/input_stream.hpp"
#include "partition/edge_list.hpp"
#include "partition/node_ids.hpp"
#include "partition/options.hpp"

namespace farhop::partition {

EdgeList read_edge_table(io::InputStream& input, const EdgeSource& source, IdMapper& ids,
                         const Notify& note);
EdgeList read_edge_array(const EdgeSource& source, IdMapper& ids, const Notify& note);

// Tells the format by the file's content.
EdgeList read_edges(const EdgeSource& source, IdMapper& ids, const Notify& note);

}  // namespace farhop::partition
