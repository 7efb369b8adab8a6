#pragma once

#include <span>

#include "farhop/rma/reads.hpp"
#include "farhop/store/table.hpp"

namespace farhop::store {

// Makes runs of a table's rows readable, such as whole neighbour lists, in one round trip at most.
class ListFetch {
 public:
  // A run lies within one part.
  struct Run {
    std::uint64_t first;
    std::uint64_t rows;
  };

  // `runs` must stay as it is while the results are used.
  ListFetch& start(const Table& table, std::span<const Run> runs);
  // The address of each run. They stay until the next start.
  std::span<const Row> addresses() {
    reads_.wait();
    return addresses_;
  }
  // Calls visit(i, rows) for each run i in turn, with later ones on their way into the cache.
  template <class Value, class Visit>
  void for_each(Visit visit) {
    constexpr std::size_t kAhead = 8;
    const std::span<const Row> lists = addresses();
    const std::span<const Run> runs = runs_;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (const std::size_t ahead = i + kAhead; ahead < runs.size()) {
        prefetch_row(lists[ahead], runs[ahead].rows * sizeof(Value));
      }
      visit(i, std::span{reinterpret_cast<const Value*>(lists[i]), runs[i].rows});
    }
  }

 private:
  std::span<const Run> runs_;
  rma::Reads reads_;
  Buffer<Row> addresses_;
  Buffer<std::size_t> remote_;
  Buffer<std::uint64_t> places_;
};

}  // namespace farhop::store
