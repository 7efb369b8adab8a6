// Two ways to put an array's rows in the order of the shards, in bounded memory. One reads the
// source once, and sorts through scratch. The other reads it several times, and keeps a slice of
// the array each time. That leaves the disk to the shards, so it wins while the system caches the
// source.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "partition/row_sorter.hpp"

namespace farhop::partition {

struct Slice {
  std::uint64_t first = 0;
  std::uint64_t rows = 0;

  std::uint64_t end() const { return first + rows; }
  bool holds(std::uint64_t position) const { return position - first < rows; }
};

struct RowOrder {
  // Must put each row of the slice once, at its position less slice.first.
  using Produce = std::function<void(Slice, RowSorter&)>;

  io::Path scratch;
  std::uint64_t window_bytes = 0;
  std::uint64_t slice_bytes = 0;  // the most that an array may hold; with 0, none is sliced

  // Of an array's slices. It is all rows if the array takes one pass.
  std::uint64_t slice_rows(std::uint64_t rows, std::size_t row_bytes) const;
  // The slices are produced in order. The sink gets pieces of whole rows.
  void stream(std::uint64_t rows, std::size_t row_bytes, const Produce& produce,
              const ByteSink& sink) const;
  // For a source that is costly to read again.
  RowOrder in_one_pass() const { return {scratch, window_bytes}; }
};

// The largest slice_bytes at which any `writers` of the arrays fit in `spare_bytes` together.
std::uint64_t slice_bytes_for(std::vector<std::uint64_t> array_bytes, std::size_t writers,
                              std::uint64_t spare_bytes);

}  // namespace farhop::partition
