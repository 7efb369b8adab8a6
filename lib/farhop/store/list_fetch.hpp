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

  // The address of each run. They stay until the next call.
  std::span<const Row> get(const Table& table, std::span<const Run> runs);
  // Calls visit(i, rows) for each run i in turn, with later ones on their way into the cache.
  template <class Value, class Visit>
  void for_each(const Table& table, std::span<const Run> runs, Visit visit) {
    constexpr std::size_t kAhead = 8;
    const std::span<const Row> lists = get(table, runs);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (const std::size_t ahead = i + kAhead; ahead < runs.size()) {
        prefetch_row(lists[ahead], runs[ahead].rows * sizeof(Value));
      }
      visit(i, std::span{reinterpret_cast<const Value*>(lists[i]), runs[i].rows});
    }
  }

 private:
  rma::Reads reads_;
  Buffer<Row> addresses_;
  Buffer<std::size_t> remote_;
  Buffer<std::uint64_t> places_;
};

}  // namespace farhop::store
