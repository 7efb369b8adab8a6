#include "farhop/rma/watchdog.hpp"

#include <fmt/core.h>

#include "farhop/rma/mpi.hpp"
#include "farhop/rma/stuck_launcher.hpp"

namespace farhop::rma {
namespace {

// Time is counted in ticks, not read from a clock, so a job that is suspended whole survives it.
constexpr double kTick = 0.25;
// A rank that is blocked on a silent one falls silent too. It gets to name the culprit first, and
// the culprit's one watcher goes before the many ranks that it may owe answers, by more than
// the two seconds that mpirun takes to end them.
constexpr double kBlockedGrace = 1;
constexpr double kWatcherGrace = 2;
constexpr double kCreditorGrace = 4.5;

}  // namespace

Watchdog::Watchdog(int rank, std::vector<std::string> names, double timeout)
    : rank_{rank},
      names_{std::move(names)},
      timeout_{timeout},
      peers_(names_.size()),
      ticker_{Seconds{kTick}, [this] { look(); }} {}

double Watchdog::grace_when_blocked_on(int rank) const {
  if (rank == kEveryone) return kCreditorGrace;
  return watches(rank) ? 0 : kBlockedGrace;
}

void Watchdog::look() {
  const int size = static_cast<int>(peers_.size());
  if (size == 1) return;
  if (!listened_.exchange(false)) {
    blocked_for_ += kTick;
    const int culprit = blocked_on_;
    if (blocked_for_ > timeout_ + grace_when_blocked_on(culprit)) give_up_on(culprit);
    return;
  }
  blocked_for_ = 0;
  for (int rank = 0; rank < size; ++rank) {
    Peer& peer = peers_[rank];
    const bool watched = watches(rank);
    const bool silent = !peer.heard.exchange(false) && (watched || peer.owed > 0);
    peer.silence = silent ? peer.silence + kTick : 0;
    if (peer.silence > timeout_ + (watched ? kWatcherGrace : kCreditorGrace)) give_up_on(rank);
  }
}

void Watchdog::give_up_on(int rank) const {
  const std::string cause =
      rank == kEveryone ? fmt::format("{} has waited {} s in an MPI call that needs every rank",
                                      names_[rank_], timeout())
                        : fmt::format("{} has not answered for {} s", names_[rank], timeout());
  end_launcher_if_stuck();
  abort_job(cause +
            ", so the job ends.\nLook for a stopped or dead process, or a broken link. If the host "
            "is only overloaded, raise --timeout.");
}

}  // namespace farhop::rma
