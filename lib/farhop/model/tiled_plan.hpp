#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "farhop/model/architecture.hpp"
#include "farhop/model/stage.hpp"

namespace farhop::model {

// Cuts the operations into stages, a new one at each that reads edges. What is kept for a Join in a
// later stage travels at the end of the node's row, where its neighbours don't read.
std::unique_ptr<Plan> make_tiled_plan(std::span<const Operation> operations, RowTypes types,
                                      std::size_t input_width);

}  // namespace farhop::model
