#pragma once

#include "farhop/model/architecture.hpp"

namespace farhop::model {

// The value of a model's first output at which two classes are equally likely: 0 for a logit, 0.5
// after a sigmoid or softmax, and whatever a logarithm, a scale or a sum then makes of that.
float threshold_of(const Architecture& model);

}  // namespace farhop::model
