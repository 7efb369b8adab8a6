#pragma once

#include <chrono>

namespace farhop {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

class Stopwatch {
 public:
  double seconds() const { return Seconds{Clock::now() - start_}.count(); }

 private:
  Clock::time_point start_ = Clock::now();
};

}  // namespace farhop
