#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "farhop/rma/counters.hpp"
#include "farhop/store/table.hpp"

namespace farhop::engine {

// Numbered items of work that ranks claim one at a time, so that a slow rank just takes fewer. A
// rank empties its own queue first, then its host's, then the others'. Threads share one.
class WorkQueues {
 public:
  // A range of `queues` is the items that its rank is nearest to; a rank has one at most. The same
  // `counter` of those ranks counts the claims, and must be unused.
  WorkQueues(const rma::Cluster& cluster, const rma::Counters& counters, std::size_t counter,
             store::Layout queues);

  std::optional<std::uint64_t> claim();
  std::uint64_t size() const;
  // By all ranks together.
  std::uint64_t claimed() const;

 private:
  const rma::Counters& counters_;
  std::size_t counter_;
  store::Layout queues_;
  std::atomic<std::size_t> emptied_ = 0;
};

}  // namespace farhop::engine
