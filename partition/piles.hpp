#pragma once

#include <omp.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "partition/spool.hpp"

namespace farhop::partition {

// The first half of an external sort: threads deal records onto piles, each small enough to be
// finished in memory. The order within a pile depends on timing, so no result may depend on it.
template <class Record>
class Piles {
 public:
  // One thread's way onto the piles.
  class alignas(kCacheLine) Dealer {
   public:
    Dealer(Spool& spool, std::size_t piles)
        : spool_{&spool},
          hand_size_{hand_size_for(piles)},
          hands_(piles * hand_size_),
          held_(piles),
          kept_(piles) {}

    void deal(std::size_t pile, Record record) {
      hands_[pile * hand_size_ + held_[pile]] = record;
      if (++held_[pile] < hand_size_) return;
      kept_[pile].push_back(spool_->keep(hand(pile)));
      held_[pile] = 0;
    }

   private:
    friend Piles;
    static constexpr std::size_t kHeldBytes = 10 << 20;

    // The kernel takes aligned writes faster. Rounding a small hand down would swell the index.
    static std::size_t hand_size_for(std::size_t piles) {
      const std::size_t most =
          std::clamp<std::size_t>(kHeldBytes / sizeof(Record) / (piles + 1), 64, 4096);
      return most < 1024 ? most : std::bit_floor(most);
    }
    std::span<const Record> hand(std::size_t pile) const {
      return std::span{hands_}.subspan(pile * hand_size_, held_[pile]);
    }

    Spool* spool_;
    std::size_t hand_size_;
    Buffer<Record> hands_;
    std::vector<std::uint32_t> held_;
    std::vector<std::vector<Spool::Kept<Record>>> kept_;
  };

  Piles(std::shared_ptr<Scratch> scratch, std::size_t piles, int threads)
      : spool_{std::move(scratch)} {
    for (int thread = 0; thread < threads; ++thread) dealers_.emplace_back(spool_, piles);
  }

  // That of the calling thread of a parallel_for.
  Dealer& dealer() { return dealers_[omp_get_thread_num()]; }

  // Calls visit(record) for each record of a pile, once all dealing is over.
  template <class Visit>
  void for_each(std::size_t pile, Visit visit) const {
    Buffer<Record> room;
    for (const Dealer& dealer : dealers_) {
      for (const auto& kept : dealer.kept_[pile]) {
        for (const Record& record : spool_.read(kept, room)) visit(record);
      }
      for (const Record& record : dealer.hand(pile)) visit(record);
    }
  }

 private:
  Spool spool_;
  std::vector<Dealer> dealers_;
};

}  // namespace farhop::partition
