#pragma once

#include <bit>
#include <cstdint>

#include "farhop/core/buffer.hpp"

namespace farhop::store {

// Which of 32 consecutive nodes are cached, and how many before them are.
struct CacheWord {
  std::uint32_t bits;
  std::uint32_t before;
};

// This host's copies of a table's rows from other hosts.
struct CachedRows {
  const std::byte* data = nullptr;
  std::uint64_t stride = 0;
  // Set for a table of nodes. Copies of edges are instead numbered on from `first_copy`, the end of
  // their table, and the cached node records point there.
  const CacheWord* index = nullptr;
  std::uint64_t first_copy = 0;

  // Whether the row is cached, and if so its address. Neither branches on the row.
  bool holds(std::uint64_t row) const {
    return index != nullptr ? (index[row / 32].bits >> row % 32 & 1) != 0 : row >= first_copy;
  }
  Row at(std::uint64_t row) const {
    if (index == nullptr)
      return data + ((row - first_copy) & -static_cast<std::uint64_t>(holds(row))) * stride;
    const CacheWord word = index[row / 32];
    return data + (word.before + std::popcount(word.bits & ((1U << row % 32) - 1))) * stride;
  }
};

}  // namespace farhop::store
