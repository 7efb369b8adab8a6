#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "farhop/core/ids.hpp"
#include "farhop/core/random.hpp"

namespace farhop::partition {

// Sums the weights of one list by label, in a hash table that is nearly empty and stays in L1.
class Tally {
 public:
  // Forgets all sums, and makes room for that many labels.
  void start(std::size_t labels) {
    for (std::size_t i = 0; i < count_; ++i) slots_[used_[i]] = {};
    count_ = 0;
    const std::size_t size = std::bit_ceil(std::max<std::size_t>(2 * labels, 1024));
    if (size > slots_.size()) {
      slots_.resize(size);
      used_.resize(size / 2 + 1);
    }
    shift_ = 64 - std::countr_zero(size);
    mask_ = size - 1;
  }

  void add(NodeId label, std::uint64_t weight) {
    const std::size_t at = slot_of(label);
    used_[count_] = static_cast<std::uint32_t>(at);
    count_ += slots_[at].label == kNoNode ? 1 : 0;
    slots_[at] = {label, slots_[at].sum + weight};
  }
  std::uint64_t sum(NodeId label) const { return slots_[slot_of(label)].sum; }

  // Calls visit(label, sum) in no particular order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::size_t i = 0; i < count_; ++i) visit(slots_[used_[i]].label, slots_[used_[i]].sum);
  }

 private:
  struct Slot {
    NodeId label = kNoNode;
    std::uint64_t sum = 0;
  };

  std::size_t slot_of(NodeId label) const {
    std::size_t at = label * kGoldenRatio >> shift_;
    // One branch for "taken by another", which is rare; "empty or ours" would be a coin toss.
    while (std::min(slots_[at].label ^ label, ~slots_[at].label) != 0) at = (at + 1) & mask_;
    return at;
  }

  std::vector<Slot> slots_;
  std::vector<std::uint32_t> used_;
  std::size_t count_ = 0;
  std::size_t mask_ = 0;
  std::size_t shift_ = 0;
};

}  // namespace farhop::partition
