#pragma once

#include <cstddef>
#include <optional>

#include "farhop/model/architecture.hpp"

namespace farhop::model {

// The value of a model's first output at which two classes are equally likely: 0 for a logit, 0.5
// after a sigmoid or softmax, and whatever a logarithm, a scale or a sum then makes of that.
// With types, the output is that in `slot`.
float threshold_of(const Architecture& model, std::optional<std::size_t> slot = {});

}  // namespace farhop::model
