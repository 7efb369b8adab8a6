#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "farhop/model/architecture.hpp"
#include "farhop/model/stage.hpp"

namespace farhop::model {

// Cuts the operations into stages, a new one at each Aggregate. A stage gathers a tile of targets
// into cache and takes it through all its other operations there.
std::unique_ptr<Plan> make_tiled_plan(std::span<const Operation> operations, RowTypes types,
                                      std::size_t input_width);

}  // namespace farhop::model
