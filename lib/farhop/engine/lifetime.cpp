#include "farhop/engine/lifetime.hpp"

#include <algorithm>
#include <numeric>

#include "farhop/core/fail.hpp"
#include "farhop/engine/meeting.hpp"
#include "farhop/rma/fork.hpp"
#include "farhop/rma/window.hpp"

namespace farhop::engine {

Lifetime::Lifetime(rma::Cluster& cluster, std::string refusal)
    : cluster_{cluster}, refusal_{std::move(refusal)} {}

Lifetime::Lifetime(std::shared_ptr<Lifetime> outer, std::string refusal)
    : cluster_{outer->cluster_}, outer_{std::move(outer)}, refusal_{std::move(refusal)} {}

Lifetime::Use::Use(Lifetime& lifetime) : lifetime_{lifetime} {
  rma::refuse_after_fork();
  rma::refuse_under_mpi_lock();
  lifetime.enter();
}

void Lifetime::enter() {
  if (outer_) outer_->enter();
  std::unique_lock lock{mutex_};
  if (!ended_) {
    ++uses_;
    return;
  }
  lock.unlock();
  if (outer_) outer_->leave();
  throw Error{refusal_};
}

void Lifetime::leave() {
  {
    const std::scoped_lock lock{mutex_};
    if (--uses_ == 0) unused_.notify_all();
  }
  if (outer_) outer_->leave();
}

void Lifetime::adopt(const std::function<void()>& step) {
  const std::uint32_t first = rma::windows_made(cluster_);
  const auto made = [&] {
    std::vector<std::uint32_t> numbers(rma::windows_made(cluster_) - first);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
  };
  try {
    step();
  } catch (const rma::Agreed&) {
    free(made());
    throw;
  }
  for (Lifetime* holder = this; holder != nullptr; holder = holder->outer_.get()) {
    std::ranges::copy(made(), std::back_inserter(holder->windows_));
  }
}

void Lifetime::close() {
  if (has_ended()) return;
  // Until all ranks are here, this one's handlers may have calls to answer.
  meet(Use{*this}.cluster(), "close");
  end();
  free(std::exchange(windows_, {}));
}

void Lifetime::free(const std::vector<std::uint32_t>& windows) {
  rma::free_windows(cluster_, windows);
  for (Lifetime* holder = outer_.get(); holder != nullptr; holder = holder->outer_.get()) {
    std::erase_if(holder->windows_, [&](std::uint32_t number) {
      return std::ranges::binary_search(windows, number);
    });
  }
}

void Lifetime::end() {
  std::unique_lock lock{mutex_};
  ended_ = true;
  unused_.wait(lock, [this] { return uses_ == 0; });
}

bool Lifetime::has_ended() const {
  if (outer_ && outer_->has_ended()) return true;
  const std::scoped_lock lock{mutex_};
  return ended_;
}

void require_same(rma::Cluster& cluster, const std::string& settings) {
  const std::string first = cluster.broadcast(settings);
  cluster.agree([&] {
    if (settings == first) return;
    reject("rank {} has {}, but rank 0 has {}. Give a collective call the same on every rank.",
           cluster.rank(), settings, first);
  });
}

}  // namespace farhop::engine
