// Private to this folder. Keeps Open MPI 5's ucx component from two crashes.
#pragma once

namespace farhop::rma {

struct Exposed;

// Before MPI starts.
void prepare_ucx_guards();
// Under the MPI lock, after starting a request on a window.
void guard_ucx_request(const Exposed& exposed);

}  // namespace farhop::rma
