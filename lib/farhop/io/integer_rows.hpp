#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "farhop/io/lines.hpp"

namespace farhop::io {

// Two columns of a run of plain rows, parsed by several threads. A plain row starts with a number,
// has the table's width and no quotes, and holds integers as they print in those columns. Any other
// line ends the run, and is left to the careful reader and its messages.
class IntegerRows {
 public:
  using Pair = std::array<std::int64_t, 2>;

  IntegerRows(std::array<std::size_t, 2> columns, int threads)
      : columns_{columns}, threads_{threads} {}

  // Takes the next run from `lines`. False if it is empty.
  bool read(LineReader& lines, char delimiter, std::size_t width);
  // Takes a run whose columns need no parsing.
  void assign(std::uint64_t first_line, std::span<const std::int64_t> firsts,
              std::span<const std::int64_t> seconds);

  std::array<std::size_t, 2> columns() const { return columns_; }
  std::uint64_t first_line() const { return first_line_; }
  // A pair for each line from the first on.
  std::span<const std::vector<Pair>> pieces() const { return std::span{pieces_}.first(filled_); }

 private:
  static constexpr std::size_t kPieces = 16;

  std::array<std::size_t, 2> columns_;
  int threads_;
  std::array<std::vector<Pair>, kPieces> pieces_;
  std::size_t filled_ = 0;
  std::uint64_t first_line_ = 0;
  bool met_other_line_ = false;
};

}  // namespace farhop::io
