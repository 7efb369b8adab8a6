// What the launcher says of this process, which is known without starting MPI.
#pragma once

#include <string>

#include "farhop/core/error.hpp"

namespace farhop::rma {

struct Launch {
  int rank = 0;
  int size = 1;               // 1 also for a command that was typed at a job's shell
  std::string size_variable;  // where the size came from
  bool has_process_manager = false;
};

// Read once, as MPI changes these variables when it starts.
const Launch& launch();

// Thrown by every process of the launch, each of which is rank 0 of its own world.
class SeparateWorlds : public InputError {
  using InputError::InputError;
};

// After MPI has started. If the launcher started several processes and MPI left this one alone,
// where each would do the whole job, this ends MPI and throws.
void require_one_world();

}  // namespace farhop::rma
