#include "partition/write/row_order.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "farhop/core/random.hpp"
#include "support/scratch.hpp"

namespace farhop::partition {

TEST_CASE("rows come out in order and whole, from slices that fit and from scratch") {
  const test::Scratch scratch;
  int sliced = 0;
  int spilled = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Random random{make_key(seed)};
    const std::uint64_t rows = random.below(seed % 5 == 0 ? 6 : 300);
    const std::size_t row_bytes = 1 + random.below(20);
    std::vector<std::byte> wanted(rows * row_bytes);
    for (std::byte& value : wanted) value = static_cast<std::byte>(random.below(256));
    const RowOrder order{scratch.path(), 1 + random.below(500), random.below(1000)};

    std::vector<Slice> slices;
    const auto produce = [&](Slice slice, RowSorter& sorter) {
      slices.push_back(slice);
      for (std::uint64_t row = rows; row-- > 0;) {
        if (slice.holds(row)) sorter.put(row - slice.first, &wanted[row * row_bytes]);
      }
    };
    std::vector<std::byte> given;
    order.stream(rows, row_bytes, produce, [&](std::span<const std::byte> piece) {
      CHECK(piece.size() % row_bytes == 0);
      given.insert(given.end(), piece.begin(), piece.end());
    });
    CHECK(given == wanted);
    CHECK(slices.size() <= 8);
    if (slices.size() == 1) {
      spilled += wanted.size() > order.window_bytes ? 1 : 0;
      continue;
    }
    ++sliced;
    for (const Slice slice : slices) CHECK(slice.rows * row_bytes <= order.slice_bytes);
  }
  CHECK(sliced > 30);
  CHECK(spilled > 30);
}

TEST_CASE("the arrays that may be written at once share the spare memory") {
  CHECK(slice_bytes_for({1200, 2000}, 1, 600) == 600);
  CHECK(slice_bytes_for({1200, 2000}, 2, 500) == 250);
  CHECK(slice_bytes_for({40, 1200, 2000}, 2, 500) == 250);
  CHECK(slice_bytes_for({40, 1200, 2000}, 4, 500) == 245);
  CHECK(slice_bytes_for({40, 1200, 2000}, 4, 900) == 590);
  CHECK(slice_bytes_for({40, 1200, 2000}, 4, 0) == 0);
}

}  // namespace farhop::partition
