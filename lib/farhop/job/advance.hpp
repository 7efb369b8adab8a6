#pragma once

#include <cstdint>
#include <string>

namespace farhop::job {

// How far all ranks together have come with a task.
struct Advance {
  std::string task;
  std::string unit;  // plural
  double fraction = 0;
  std::uint64_t total = 0;
  double seconds = 0;
};

}  // namespace farhop::job
