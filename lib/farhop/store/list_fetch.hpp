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

 private:
  rma::Reads reads_;
  Buffer<Row> addresses_;
  Buffer<std::size_t> remote_;
  Buffer<std::uint64_t> places_;
};

}  // namespace farhop::store
