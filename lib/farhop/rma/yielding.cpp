#include "farhop/rma/yielding.hpp"

#include <dlfcn.h>

namespace farhop::rma {
namespace {

// The parameter mpi_yield_when_idle is read only once, and passed to this function of Open MPI's.
bool (*set_yield)(bool) = nullptr;

}  // namespace

bool Yielding::take_control() {
  set_yield = reinterpret_cast<decltype(set_yield)>(
      dlsym(RTLD_DEFAULT, "opal_progress_set_yield_when_idle"));
  return set_yield != nullptr;
}

Yielding::Yielding() {
  if (set_yield != nullptr) set_yield(true);
}

Yielding::~Yielding() {
  if (set_yield != nullptr) set_yield(false);
}

}  // namespace farhop::rma
