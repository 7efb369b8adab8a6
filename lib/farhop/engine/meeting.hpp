#pragma once

#include <string>

#include "farhop/rma/cluster.hpp"

namespace farhop::engine {

// Collective. A barrier for the start of a call that users make, which `call` names. MPI would pair
// any two barriers, so this throws an Error on every rank if they have come from different calls.
void meet(rma::Cluster& cluster, const std::string& call);

}  // namespace farhop::engine
