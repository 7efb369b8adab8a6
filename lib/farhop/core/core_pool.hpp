// More batches are in flight than there are cores, so that one computes while another waits for the
// network. A pool keeps the number of threads that compute at once to what the user allowed.
#pragma once

#include <condition_variable>
#include <mutex>

namespace farhop {

class CorePool {
 public:
  explicit CorePool(int cores) : free_{cores} {}

  // Holds one of the cores for the calling thread.
  class Lease {
   public:
    explicit Lease(CorePool& pool);
    Lease(const Lease&) = delete;
    ~Lease();
  };

  // Lends out the calling thread's core, if it holds one, while it waits.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    ~Pause();
  };

  // Whether another thread is waiting for the calling thread's core.
  static bool is_wanted();

 private:
  void take();
  void give();

  std::mutex mutex_;
  std::condition_variable freed_;
  int free_;
  int waiting_ = 0;
};

}  // namespace farhop
