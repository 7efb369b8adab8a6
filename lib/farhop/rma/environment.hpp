// What must be settled before MPI starts.
#pragma once

namespace farhop::rma {

// Sets the parameters that the loaded MPI needs, and allows as much locked memory as it may.
void prepare_environment();

}  // namespace farhop::rma
