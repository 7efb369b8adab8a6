#pragma once

#include "farhop/io/safetensors.hpp"
#include "farhop/model/architecture.hpp"

namespace farhop::model {

// Recognises one of PyG's stock models by its keys. What a state dict doesn't show, the aggregator
// and the activation, is PyG's default. A key or shape that doesn't fit is an InputError.
Architecture read_state_dict(const io::Safetensors& file);

}  // namespace farhop::model
