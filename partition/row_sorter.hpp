#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/io/file.hpp"

namespace farhop::partition {

using ByteSink = std::function<void(std::span<const std::byte>)>;

// Takes rows in any order, each with its final position, and gives them out by position. An array
// larger than one window is dealt into a scratch file by window, so time stays linear, memory
// bounded, and neither the input nor the output is touched out of order.
class RowSorter {
 public:
  RowSorter(std::uint64_t rows, std::size_t row_bytes, std::uint64_t window_bytes,
            const io::Path& scratch_folder);

  // Every position must come exactly once.
  void put(std::uint64_t position, const void* row) {
    if (!scratch_) {
      copy_row(&window_[position * row_bytes_], row);
      return;
    }
    const std::uint64_t index = position >> window_shift_;
    const auto place = static_cast<Place>(position - (index << window_shift_));
    Pile& pile = piles_[index];
    std::byte* record = &pile.records[pile.held];
    std::memcpy(record, &place, sizeof place);
    copy_row(record + sizeof place, row);
    pile.held += record_bytes();
    if (pile.held >= block_bytes_) spill(index, pile.held / block_bytes_ * block_bytes_);
  }
  // For a position that will soon come.
  void expect(std::uint64_t position) const {
    if (!scratch_) __builtin_prefetch(&window_[position * row_bytes_], 0, 2);
  }
  void drain(const ByteSink& sink);
  // An array that fits the window may be read here instead, and then be filled again.
  std::span<const std::byte> window() const { return window_; }

 private:
  using Place = std::uint32_t;  // within a window

  // A window's (place, row) records on their way to the scratch file.
  struct Pile {
    Buffer<std::byte> records;
    std::size_t held = 0;
    std::uint64_t spilled = 0;
  };

  std::size_t record_bytes() const { return sizeof(Place) + row_bytes_; }
  // The first window lies last, so that the file can shrink as the output grows.
  std::uint64_t start_of(std::uint64_t index) const {
    return (piles_.size() - 1 - index) * round_up(record_bytes() << window_shift_, block_bytes_);
  }
  void copy_row(void* to, const void* row) const {
    // An edge's row is mostly this long, and a call would cost more than the copy.
    constexpr std::size_t kUsual = 8;
    if (row_bytes_ == kUsual) {
      std::memcpy(to, row, kUsual);
    } else {
      std::memcpy(to, row, row_bytes_);
    }
  }
  void spill(std::uint64_t index, std::size_t bytes);

  std::size_t row_bytes_;
  int window_shift_;
  std::size_t block_bytes_ = 0;  // a power of two: the kernel takes aligned writes much faster
  Buffer<std::byte> window_;
  std::vector<Pile> piles_;
  std::optional<io::File> scratch_;
};

}  // namespace farhop::partition
