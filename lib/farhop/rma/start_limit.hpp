// Private to this folder.
#pragma once

#include <optional>

#include "farhop/core/ticker.hpp"
#include "farhop/rma/launcher_watch.hpp"

namespace farhop::rma {

// Ends this process, and through the launcher the job, if it lives for more than `timeout` seconds
// and a few more. It covers the start of MPI, when ranks can't yet hear each other's heartbeats.
class StartLimit {
 public:
  explicit StartLimit(double timeout);

 private:
  void look();

  double timeout_;
  double waited_ = 0;
  std::optional<LauncherWatch> launcher_;  // mpirun can hang when a rank dies this early
  Ticker ticker_;
};

}  // namespace farhop::rma
