#include "partition/write/row_order.hpp"

#include <algorithm>

namespace farhop::partition {
namespace {

// No tensor is held whole, and the disk starts early.
constexpr std::uint64_t kFewestSlices = 4;
// More passes would cost as much as scratch on a fast disk.
constexpr std::uint64_t kMostSlices = 8;

}  // namespace

std::uint64_t slice_bytes_for(std::vector<std::uint64_t> array_bytes, std::size_t writers,
                              std::uint64_t spare_bytes) {
  std::ranges::sort(array_bytes, std::greater{});
  array_bytes.resize(std::min(array_bytes.size(), writers));
  // What a small array leaves of its share goes to the larger ones.
  for (; array_bytes.size() > 1; array_bytes.pop_back()) {
    const std::uint64_t wanted = divide_up(array_bytes.back(), kFewestSlices);
    if (wanted > spare_bytes / array_bytes.size()) return spare_bytes / array_bytes.size();
    spare_bytes -= wanted;
  }
  return spare_bytes;
}

std::uint64_t RowOrder::slice_rows(std::uint64_t rows, std::size_t row_bytes) const {
  const std::uint64_t fitting = slice_bytes / row_bytes;
  if (rows * row_bytes <= window_bytes || fitting * kMostSlices < rows) return rows;
  return divide_up(rows, std::max(kFewestSlices, divide_up(rows, fitting)));
}

void RowOrder::stream(std::uint64_t rows, std::size_t row_bytes, const Produce& produce,
                      const ByteSink& sink) const {
  const std::uint64_t step = slice_rows(rows, row_bytes);
  RowSorter sorter{step, row_bytes, step == rows ? window_bytes : step * row_bytes, scratch};
  if (step == rows) {
    produce({0, rows}, sorter);
    return sorter.drain(sink);
  }
  // In pieces, so that the disk starts on the first while the others are summed.
  const std::uint64_t piece = round_up(window_bytes, row_bytes);
  for (std::uint64_t first = 0; first < rows; first += step) {
    const Slice slice{first, std::min(step, rows - first)};
    produce(slice, sorter);
    const std::span held = sorter.window().first(slice.rows * row_bytes);
    for (std::uint64_t at = 0; at < held.size(); at += piece) {
      sink(held.subspan(at, std::min(piece, held.size() - at)));
    }
  }
}

}  // namespace farhop::partition
