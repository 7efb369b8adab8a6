#include "farhop/engine/work_queues.hpp"

#include <algorithm>

namespace farhop::engine {

WorkQueues::WorkQueues(const rma::Cluster& cluster, const rma::Counters& counters,
                       std::size_t counter, store::Layout queues)
    : counters_{counters}, counter_{counter}, queues_{std::move(queues)} {
  std::erase_if(queues_, [](const store::RowRange& queue) { return queue.rows == 0; });
  // Each rank goes round from itself, so that idle ranks spread over the queues that are left.
  std::ranges::sort(queues_, {}, [&](const store::RowRange& queue) {
    return std::pair{!cluster.is_here(queue.rank),
                     (queue.rank - cluster.rank() + cluster.size()) % cluster.size()};
  });
}

std::optional<std::uint64_t> WorkQueues::claim() {
  for (std::size_t index = emptied_; index < queues_.size(); emptied_ = ++index) {
    const store::RowRange& queue = queues_[index];
    const std::uint64_t taken = counters_.add(queue.rank, counter_, 1);
    if (taken < queue.rows) return queue.first + taken;
  }
  return std::nullopt;
}

std::uint64_t WorkQueues::size() const {
  std::uint64_t items = 0;
  for (const store::RowRange& queue : queues_) items += queue.rows;
  return items;
}

std::uint64_t WorkQueues::claimed() const {
  std::uint64_t items = 0;
  for (const store::RowRange& queue : queues_) {
    items += std::min<std::uint64_t>(queue.rows, counters_.read(queue.rank, counter_));
  }
  return items;
}

}  // namespace farhop::engine
