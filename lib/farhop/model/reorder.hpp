#pragma once

#include <span>
#include <vector>

#include "farhop/model/dataflow.hpp"
#include "farhop/model/model.hpp"

namespace farhop::model {

// The same function, with each product moved ahead of its aggregation where that pays: a linear
// reduction commutes with it, and the edges then carry its narrower output.
std::vector<Operation> reorder(std::span<const Operation> operations, Workload workload,
                               RowTypes types);
// With types, GAT's product may also move behind its attention. `features` has an entry for each
// node type.
Dataflow reorder(Dataflow flow, Workload workload, std::span<const DType> features, DType hidden);

}  // namespace farhop::model
