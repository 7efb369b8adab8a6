#pragma once

#include <cstdint>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/rma/window.hpp"

namespace farhop::rma {

// Atomic counters that start at zero. Every rank holds some, and any rank uses any.
class Counters {
 public:
  // Collective.
  Counters(Cluster& cluster, std::size_t per_rank)
      : window_{cluster,
                std::vector<std::uint64_t>(
                    cluster.size(), round_up(per_rank * sizeof(std::int64_t), kCacheLine))} {}

  // Returns the old value.
  std::int64_t add(int rank, std::size_t counter, std::int64_t amount) const {
    return window_.fetch_add(rank, counter * sizeof(std::int64_t), amount);
  }
  std::int64_t read(int rank, std::size_t counter) const { return add(rank, counter, 0); }

 private:
  Window window_;
};

}  // namespace farhop::rma
