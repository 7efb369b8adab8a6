#pragma once

#include <algorithm>
#include <cstdint>

#include "farhop/core/buffer.hpp"
#include "farhop/io/npy.hpp"

namespace farhop::partition {

// Gives a file's rows one at a time, reading ahead in blocks.
class RowCursor {
 public:
  explicit RowCursor(const io::NpyFile& file, std::uint64_t block_bytes = 256 << 10)
      : file_{file},
        row_bytes_{file.row().bytes()},
        // In Fortran order a block takes one read for each column, so it pays to be longer.
        block_rows_{divide_up(file.layout().fortran_order ? 16 << 20 : block_bytes, row_bytes_)} {}

  const std::byte* row(std::uint64_t index) {
    if (index < first_ || index >= end_) {
      first_ = index;
      end_ = std::min(index + block_rows_, file_.rows());
      block_.resize((end_ - first_) * row_bytes_);
      file_.read_rows(first_, block_);
    }
    return &block_[(index - first_) * row_bytes_];
  }

 private:
  const io::NpyFile& file_;
  std::uint64_t row_bytes_;
  std::uint64_t block_rows_;
  std::uint64_t first_ = 0;
  std::uint64_t end_ = 0;
  Buffer<std::byte> block_;
};

}  // namespace farhop::partition
