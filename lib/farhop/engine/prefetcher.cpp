#include "farhop/engine/prefetcher.hpp"

#include <utility>

namespace farhop::engine {

Prefetcher::Prefetcher(std::uint64_t count, Limits limits, std::function<Batch(std::uint64_t)> make)
    : count_{count}, make_{std::move(make)}, cores_{limits.cores}, slots_(limits.ahead) {
  for (int lane = 0; lane < limits.lanes && std::cmp_less(lane, count); ++lane) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

void Prefetcher::work(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (true) {
    has_room_.wait(lock, stop,
                   [this] { return started_ == count_ || started_ < taken_ + slots_.size(); });
    if (stop.stop_requested() || started_ == count_) return;
    const std::uint64_t index = started_++;
    lock.unlock();
    Slot made;
    try {
      const CorePool::Lease core{cores_};
      made.batch = make_(index);
    } catch (...) {
      made.failure = std::current_exception();
    }
    lock.lock();
    slots_[index % slots_.size()] = std::move(made);
    is_made_.notify_all();
  }
}

bool Prefetcher::is_next_made() const {
  const Slot& slot = slots_[taken_ % slots_.size()];
  return taken_ == count_ || slot.batch || slot.failure;
}

bool Prefetcher::wait_for(Seconds time) {
  std::unique_lock lock{mutex_};
  return is_made_.wait_for(lock, time, [this] { return is_next_made(); });
}

Prefetcher::Batch Prefetcher::next() {
  std::unique_lock lock{mutex_};
  is_made_.wait(lock, [this] { return is_next_made(); });
  if (taken_ == count_) return nullptr;
  const Slot slot = std::exchange(slots_[taken_++ % slots_.size()], {});
  has_room_.notify_all();
  if (slot.failure) std::rethrow_exception(slot.failure);
  return slot.batch;
}

}  // namespace farhop::engine
