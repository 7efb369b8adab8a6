#pragma once

#include <cstdint>

#include "farhop/core/buffer.hpp"

namespace farhop {

// Sorts keys by their bits from `low` up to `high`; those above must be zero. The bits below `low`
// are a payload, and must ascend in the input.
void sort_by_bits(Buffer<std::uint64_t>& keys, Buffer<std::uint64_t>& scratch, unsigned low,
                  unsigned high);

}  // namespace farhop
