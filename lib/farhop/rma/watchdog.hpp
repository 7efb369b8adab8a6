#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "farhop/core/ticker.hpp"
#include "farhop/rma/launcher_watch.hpp"

namespace farhop::rma {

// Ends the job when a rank has been silent for too long. It watches the rank before this one, which
// sends heartbeats, and any rank that owes an answer. Its thread never waits on MPI.
class Watchdog {
 public:
  // `names` has a phrase such as "rank 3 on node12" for each rank.
  Watchdog(int rank, std::vector<std::string> names, double timeout, bool watches_launcher);

  double timeout() const { return timeout_; }
  void set_timeout(double seconds) { timeout_ = seconds; }

  void heard_from(int rank) { peers_[rank].heard = true; }
  void add_owed(int rank, int answers) { peers_[rank].owed += answers; }
  // Silence counts only while this rank is listening.
  void listened() { listened_ = true; }

  // The launcher can't end ranks that a broken link has cut off from it. So a rank that gives up
  // tells the others, which then end without waiting out timeouts of their own.
  // This returns true once, when the others are to be told.
  bool take_farewell() { return farewell_.exchange(false); }
  void another_gave_up() { another_gave_up_ = true; }

  // Says, under the MPI lock, whom a call is waiting for if it blocks. Even one that only starts a
  // request may: Open MPI's rdma component first takes a lock at the target.
  static constexpr int kEveryone = -1;
  class Calling {
   public:
    Calling(Watchdog& watchdog, int rank) : watchdog_{watchdog} { watchdog_.blocked_on_ = rank; }
    Calling(const Calling&) = delete;
    ~Calling() { watchdog_.blocked_on_ = kEveryone; }

   private:
    Watchdog& watchdog_;
  };

 private:
  struct Peer {
    std::atomic<bool> heard = false;
    std::atomic<int> owed = 0;
    double silence = 0;
  };

  bool watches(int rank) const { return (rank + 1) % static_cast<int>(peers_.size()) == rank_; }
  double grace_when_blocked_on(int rank) const;
  void look();
  [[noreturn]] void give_up_on(int rank);
  [[noreturn]] void end_after(Seconds delay);

  int rank_;
  std::vector<std::string> names_;
  std::atomic<double> timeout_;
  std::vector<Peer> peers_;
  std::atomic<bool> listened_ = false;
  std::atomic<int> blocked_on_ = kEveryone;
  double blocked_for_ = 0;
  std::atomic<bool> farewell_ = false;
  std::atomic<bool> another_gave_up_ = false;
  std::optional<LauncherWatch> launcher_;
  Ticker ticker_;
};

}  // namespace farhop::rma
