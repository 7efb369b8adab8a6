#pragma once

#include <cstdint>

namespace farhop::rma {

// A range of a rank's slice of a window, small enough to send many.
struct Extent {
  static constexpr std::uint64_t kLongest = 512 << 10;

  std::uint64_t offset : 44;
  std::uint64_t bytes : 20;
};

}  // namespace farhop::rma
