#pragma once

#include "farhop/store/store.hpp"

namespace farhop::engine {

// Collective. Whether every edge has a reverse of its own.
bool is_symmetric(const store::Store& store);

}  // namespace farhop::engine
