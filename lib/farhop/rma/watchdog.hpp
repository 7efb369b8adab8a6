#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "farhop/core/ticker.hpp"

namespace farhop::rma {

// Ends the job when a rank has been silent for too long. It watches the rank before this one, which
// sends heartbeats, and any rank that owes an answer. Its thread never waits on MPI.
class Watchdog {
 public:
  // `names` has a phrase such as "rank 3 on node12" for each rank.
  Watchdog(int rank, std::vector<std::string> names, double timeout);

  double timeout() const { return timeout_; }
  void set_timeout(double seconds) { timeout_ = seconds; }

  void heard_from(int rank) { peers_[rank].heard = true; }
  void add_owed(int rank, int answers) { peers_[rank].owed += answers; }
  // Silence counts only while this rank is listening.
  void listened() { listened_ = true; }
  // Says whom a blocking call is waiting for, or kEveryone.
  void blocked_on(int rank) { blocked_on_ = rank; }
  static constexpr int kEveryone = -1;

 private:
  struct Peer {
    std::atomic<bool> heard = false;
    std::atomic<int> owed = 0;
    double silence = 0;
  };

  void look();
  [[noreturn]] void give_up_on(int rank) const;

  int rank_;
  std::vector<std::string> names_;
  std::atomic<double> timeout_;
  std::vector<Peer> peers_;
  std::atomic<bool> listened_ = false;
  std::atomic<int> blocked_on_ = kEveryone;
  double blocked_for_ = 0;
  Ticker ticker_;
};

}  // namespace farhop::rma
