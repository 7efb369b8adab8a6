#pragma once

#include <cstddef>
#include <optional>

#include "farhop/model/schema.hpp"
#include "farhop/model/stage.hpp"
#include "farhop/model/weights.hpp"

namespace farhop::model {

// How many features a node of the example has. Give a type if the model has any.
std::size_t example_width(const Weights& weights, std::optional<TypeIndex> node_type = {});

// Runs a plan for float32 rows on the tiny graph in an exported file. Unless that gives the outputs
// that PyG stored with it, the file is refused.
void check_example(Weights& weights, const Plan& plan, const Schema& schema);

}  // namespace farhop::model
