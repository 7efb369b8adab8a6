#pragma once

#include <functional>
#include <span>
#include <vector>

#include "farhop/rma/window.hpp"

namespace farhop::rma {

enum class Update { kReplace, kAdd };

// MPI leaves the result undefined if an add and a replace reach one place at once. So at each owner
// the two kinds take turns, first come first served, and any number of one kind go together.
class Turns {
 public:
  // Collective.
  explicit Turns(Cluster& cluster);

  // Calls `act` with groups of the owners, which are distinct, until it has had each of them once.
  // While it runs, no update of the other kind is under way at those that it was given.
  void take(std::vector<int> owners, Update kind,
            const std::function<void(std::span<const int>)>& act) const;

 private:
  Window window_;
};

}  // namespace farhop::rma
