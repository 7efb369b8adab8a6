#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "farhop/core/clock.hpp"

namespace farhop {

// Calls a function on a thread of its own, once a period, for as long as the object lives.
class Ticker {
 public:
  Ticker(Seconds period, std::function<void()> tick)
      : thread_{[this, period, tick = std::move(tick)] {
          while (!ends_within(period)) tick();
        }} {}
  Ticker(const Ticker&) = delete;
  ~Ticker() {
    {
      const std::scoped_lock lock{mutex_};
      ending_ = true;
    }
    ended_.notify_one();
    thread_.join();
  }

 private:
  bool ends_within(Seconds period) {
    std::unique_lock lock{mutex_};
    return ended_.wait_for(lock, period, [this] { return ending_; });
  }

  std::mutex mutex_;
  std::condition_variable ended_;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace farhop
