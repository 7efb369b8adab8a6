#pragma once

#include <cstddef>

#include "farhop/model/stage.hpp"
#include "farhop/model/weights.hpp"

namespace farhop::model {

// How many features a node of the example has.
std::size_t example_width(const Weights& weights);

// Runs a plan for float32 rows on the tiny graph in an exported file. Unless that gives the output
// that PyG stored with it, the file is refused.
void check_example(Weights& weights, const Plan& plan);

}  // namespace farhop::model
