#pragma once

#include <atomic>
#include <cstdint>

#include "farhop/rma/counters.hpp"

namespace farhop::engine {

// Finds out whether ranks pass the same values, with no rank waiting for another. Each rank's n-th
// value is compared with the n-th values that other ranks have passed so far.
class RankComparison {
 public:
  // Collective.
  explicit RankComparison(rma::Cluster& cluster) : sums_{cluster, kMostValues} {}

  // Values after the first kMostValues aren't compared.
  bool matches(std::uint64_t hash) {
    const std::size_t index = passed_++;
    if (index >= kMostValues) return true;
    // A counter on rank 0 adds up some bits of the hashes, and below them counts the ranks.
    const auto term = static_cast<std::int64_t>((hash >> (64 - kHashBits) << kCountBits) + 1);
    const std::int64_t earlier = sums_.add(0, index, term);
    return earlier == term * (earlier % (1 << kCountBits));
  }

 private:
  static constexpr std::size_t kMostValues = 4096;
  static constexpr int kCountBits = 20;
  static constexpr int kHashBits = 63 - 2 * kCountBits;

  rma::Counters sums_;
  std::atomic<std::size_t> passed_ = 0;
};

}  // namespace farhop::engine
