// Joins the rows of a node tensor to the nodes.
#pragma once

#include "partition/input/tensor_input.hpp"

namespace farhop::partition {

// A node tensor whose row i belongs to the i-th of `nodes`. Rows with ids are joined by them.
// Refuses an unknown or repeated id, and a node without a row unless source.fill_missing is set.
// `edges` is given where the tensor's own ids may have added to the nodes.
io::NpyFile in_node_order(TensorInput tensor, const NodeIds& nodes, const io::Path& scratch,
                          const Messages& say, const EdgeList* edges = nullptr);

}  // namespace farhop::partition
