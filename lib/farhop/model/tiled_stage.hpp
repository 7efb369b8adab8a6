#pragma once

#include <memory>
#include <vector>

#include "farhop/model/outline.hpp"
#include "farhop/model/stage.hpp"

namespace farhop::model {

// Stages that gather a tile of targets into cache, and take it through all their operations there.
// `operands` is as for Gemm.
std::unique_ptr<Plan> make_tiled_plan(std::vector<Outline> outlines, DType operands);

}  // namespace farhop::model
