#pragma once

#include <cstdint>
#include <span>

#include "farhop/store/fetch.hpp"
#include "farhop/store/list_fetch.hpp"
#include "farhop/store/sorted_lists.hpp"
#include "farhop/store/steps.hpp"

namespace farhop::store {

// How many of some ascending keys are at most `bound`. It takes no branch on them.
inline std::uint32_t count_up_to(const SortedLists::Key* keys, std::uint32_t count,
                                 SortedLists::Key bound) {
  if (count == 0) return 0;
  std::uint32_t low = 0;
  for (; count > 1; count -= count / 2) {
    low += count / 2 & -static_cast<std::uint32_t>(keys[low + count / 2] <= bound);
  }
  return low + (keys[low] <= bound ? 1 : 0);
}

// Searches many sorted lists at once. A short list on another host is read whole. A long one is
// first narrowed by a few of its keys, 33 times a round trip. One thread uses it at a time.
class ListSearch {
 public:
  using Key = SortedLists::Key;

  void clear() {
    runs_.clear();
    bounds_.clear();
  }
  void add(EdgePosition first, std::uint32_t rows, Key bound) {
    runs_.push_back({first, rows});
    bounds_.push_back(bound);
  }
  // Finds counts(), which run() returns.
  Steps search(const Table& keys);
  std::span<const std::uint32_t> run(const Table& keys) {
    search(keys).finish();
    return counts_;
  }
  // For each list that was added, how many of its keys are at most its bound. They stay until the
  // next search.
  std::span<const std::uint32_t> counts() const { return counts_; }

 private:
  void find_long_runs(const Table& keys);
  void start_pivots(const Table& keys);
  void narrow_by_pivots();
  void count_in_runs();

  std::vector<ListFetch::Run> runs_;
  std::vector<Key> bounds_;
  std::vector<std::uint32_t> counts_;
  std::vector<std::size_t> long_runs_;
  std::vector<std::uint64_t> pivot_rows_;
  std::vector<Key> pivots_;
  Fetch<std::uint64_t> pivot_fetch_;
  ListFetch list_fetch_;
};

}  // namespace farhop::store
