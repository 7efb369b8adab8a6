#include "farhop/core/core_pool.hpp"

namespace farhop {
namespace {
thread_local CorePool* leased_from = nullptr;
}

void CorePool::take() {
  std::unique_lock lock{mutex_};
  ++waiting_;
  freed_.wait(lock, [this] { return free_ > 0; });
  --waiting_;
  --free_;
}

void CorePool::give() {
  const std::scoped_lock lock{mutex_};
  ++free_;
  freed_.notify_one();
}

bool CorePool::is_wanted() {
  if (leased_from == nullptr) return false;
  const std::scoped_lock lock{leased_from->mutex_};
  return leased_from->waiting_ > 0;
}

CorePool::Lease::Lease(CorePool& pool) {
  pool.take();
  leased_from = &pool;
}

CorePool::Lease::~Lease() {
  leased_from->give();
  leased_from = nullptr;
}

CorePool::Pause::Pause() {
  if (leased_from != nullptr) leased_from->give();
}

CorePool::Pause::~Pause() {
  if (leased_from != nullptr) leased_from->take();
}

}  // namespace farhop
