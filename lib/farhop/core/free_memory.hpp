#pragma once

#include <cstdint>
#include <string_view>

namespace farhop {

struct FreeMemory {
  std::uint64_t bytes = 0;
  std::string_view within;  // what sets the limit, for a message
};

// What this process could still take, without swapping or passing the limit of a cgroup around it.
FreeMemory free_memory();

}  // namespace farhop
