#pragma once

#include <span>
#include <vector>

#include "farhop/model/dataflow.hpp"
#include "farhop/model/model.hpp"
#include "farhop/model/outline.hpp"

namespace farhop::model {

// The stages of a model for typed graphs. Each value gets a pass, and a node type has a stage in
// each pass that computes any of its values. `features` has an entry for each node type.
std::vector<Outline> schedule(const Dataflow& flow, Workload workload,
                              std::span<const DType> features, DType hidden);

}  // namespace farhop::model
