#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "farhop/core/clock.hpp"
#include "farhop/core/core_pool.hpp"

namespace farhop::engine {

struct WholeBatch;

// Makes batches ahead of their use on threads of its own, and hands them out in order.
class Prefetcher {
 public:
  using Batch = std::shared_ptr<const WholeBatch>;

  struct Limits {
    int cores = 1;          // how many threads may compute at once
    int lanes = 1;          // how many there are
    std::size_t ahead = 1;  // batches that are made, or being made, and not yet taken
  };

  // Calls `make` for each number below `count`, on several threads at once.
  Prefetcher(std::uint64_t count, Limits limits, std::function<Batch(std::uint64_t)> make);

  // Null after the last. Throws what making that batch threw, and the next call goes on after it.
  Batch next();
  // Returns true once next() has no need to wait, or false after that time.
  bool wait_for(Seconds time);

 private:
  struct Slot {
    Batch batch;
    std::exception_ptr failure;
  };

  bool is_next_made() const;
  void work(const std::stop_token& stop);

  std::uint64_t count_;
  std::function<Batch(std::uint64_t)> make_;
  CorePool cores_;

  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::condition_variable is_made_;
  std::vector<Slot> slots_;  // batch i waits in slot i modulo their number
  std::uint64_t started_ = 0;
  std::uint64_t taken_ = 0;

  // Last, so that they finish the batches in hand before anything else is destroyed.
  std::vector<std::jthread> threads_;
};

}  // namespace farhop::engine
