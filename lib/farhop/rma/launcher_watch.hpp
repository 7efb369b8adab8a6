// Private to this folder.
#pragma once

#include <atomic>

namespace farhop::rma {

// When a job fails, mpirun waits for ever for a daemon that it can't reach, and so holds its
// allocation. If mpirun started this process, directly or through scripts, this leaves a watcher
// beside it. Should the process die, the watcher ends mpirun unless that ends within a few seconds.
class LauncherWatch {
 public:
  LauncherWatch();
  LauncherWatch(const LauncherWatch&) = delete;
  // Sends the watcher away.
  ~LauncherWatch();

  // The job is ending, so the watcher need not wait for this process to die. Any thread may call.
  void start_countdown();

 private:
  void tell(const char* line);

  std::atomic<int> socket_ = -1;
};

}  // namespace farhop::rma
