#include "farhop/rma/watchdog.hpp"

#include <fmt/format.h>

#include "farhop/core/option_name.hpp"
#include "farhop/rma/mpi.hpp"

namespace farhop::rma {
namespace {

// Time is counted in ticks, not read from a clock, so a job that is suspended whole survives it.
constexpr double kTick = 0.25;
// Several ranks may notice the same silent rank. Their delays differ so that only one reports it:
// first a rank that is blocked on it, then the receiver of its heartbeats, then those that it owes
// an answer.
constexpr double kBlockedGrace = 1;
constexpr double kWatcherGrace = 2;
constexpr double kCreditorGrace = 4.5;
constexpr Seconds kTimeForFarewell{0.2};
// The launcher should hear first from the rank that gave up.
constexpr Seconds kTimeForLauncher{2};

}  // namespace

Watchdog::Watchdog(int rank, std::vector<std::string> names, double timeout, bool watches_launcher)
    : rank_{rank},
      names_{std::move(names)},
      timeout_{timeout},
      peers_(names_.size()),
      launcher_{watches_launcher ? std::make_optional<LauncherWatch>() : std::nullopt},
      ticker_{Seconds{kTick}, [this] { look(); }} {}

double Watchdog::grace_when_blocked_on(int rank) const {
  if (rank == kEveryone) return kCreditorGrace;
  return watches(rank) ? 0 : kBlockedGrace;
}

void Watchdog::look() {
  const int size = static_cast<int>(peers_.size());
  if (size == 1) return;
  if (another_gave_up_) end_after(kTimeForLauncher);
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

void Watchdog::give_up_on(int rank) {
  const std::string cause =
      rank == kEveryone ? fmt::format("{} has waited {} s in an MPI call that needs every rank",
                                      names_[rank_], timeout())
                        : fmt::format("{} has not answered for {} s", names_[rank], timeout());
  print_failure(cause +
                ", so the job ends.\nLook for a stopped or dead process, or a broken link. If the "
                "host is only overloaded, raise " +
                option_name("timeout") + ".");
  farewell_ = true;
  end_after(kTimeForFarewell);
}

void Watchdog::end_after(Seconds delay) {
  if (launcher_) launcher_->start_countdown();
  std::this_thread::sleep_for(delay);
  abort_job();
}

}  // namespace farhop::rma
