#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace farhop::engine {

// How far all ranks together have come with a task.
struct TaskProgress {
  std::string task;
  std::string unit;  // plural
  std::uint64_t total = 0;
  double fraction = 0;
  double seconds = 0;
};

using ShowProgress = std::function<void(const TaskProgress&)>;

}  // namespace farhop::engine
