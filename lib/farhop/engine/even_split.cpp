#include "farhop/engine/even_split.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/core/text.hpp"

namespace farhop::engine {

std::uint64_t even_batches(std::uint64_t seeds, int ranks, std::uint64_t batch_size,
                           bool drop_last) {
  if (drop_last) return seeds / (ranks * batch_size);
  const std::uint64_t batches = divide_up(seeds, ranks * batch_size);
  if (seeds >= batches * ranks) return batches;
  reject(
      "{} can't be split evenly: each of {} would need {} that aren't empty.\nGive more seeds{}.",
      counted(seeds, "seed"), counted(ranks, "rank"), counted(batches, "batch", "batches"),
      batches > 1 ? ", or a larger " + option_name("batch_size") : "");
}

store::Layout even_share(std::uint64_t seeds, int ranks, int rank, const store::Layout& preferred) {
  std::vector<std::uint64_t> lacking(ranks);
  for (int each = 0; each < ranks; ++each) {
    lacking[each] = seeds * (each + 1) / ranks - seeds * each / ranks;
  }
  store::Layout share;
  // Moves places from the start of the range to a rank that lacks some.
  const auto give = [&](store::RowRange& range, int taker) {
    const std::uint64_t count = std::min(range.rows, lacking[taker]);
    if (taker == rank && count > 0) share.push_back({range.first, count, rank});
    lacking[taker] -= count;
    range.first += count;
    range.rows -= count;
  };
  store::Layout left = preferred;
  for (store::RowRange& range : left) give(range, range.rank);
  if (left.empty()) left.push_back({0, seeds});
  int taker = 0;
  for (store::RowRange& range : left) {
    while (range.rows > 0) {
      while (lacking[taker] == 0) ++taker;
      give(range, taker);
    }
  }
  return share;
}

}  // namespace farhop::engine
