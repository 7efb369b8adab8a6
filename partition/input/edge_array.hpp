// Arrays of edges, of the shape (E, 2) or (2, E).
#pragma once

#include <algorithm>
#include <optional>

#include "farhop/core/parallel.hpp"
#include "farhop/io/npy.hpp"
#include "partition/input/node_ids.hpp"
#include "partition/options.hpp"

namespace farhop::partition {

// Refuses another shape, and one that leaves the axis in doubt.
EdgeAxis axis_of(const io::NpyFile& file, std::optional<EdgeAxis> given);

// Calls visit(source id, target id) for each edge in order, and says where any BadId arose.
template <class Visit>
void for_each_id_pair(const io::NpyFile& file, EdgeAxis axis, int threads, Visit visit) {
  constexpr std::uint64_t kBlockEdges = 1 << 14;
  constexpr std::uint64_t kBlocksAtOnce = 16;
  const std::uint64_t count = file.layout().count / 2;
  const bool in_pairs = (axis == EdgeAxis::kRows) != file.layout().fortran_order;
  const auto read_block = [&](std::uint64_t first, IntegerIds& block) {
    const std::size_t size = std::min(count - first, std::uint64_t{kBlockEdges});
    block.resize(2 * size);
    if (in_pairs) return file.read_ids(2 * first, block);
    file.read_ids(first, std::span{block}.first(size));
    file.read_ids(count + first, std::span{block}.last(size));
  };
  std::vector<IntegerIds> blocks;
  std::uint64_t done = 0;
  try {
    for (std::uint64_t first = 0; first < count; first += kBlocksAtOnce * kBlockEdges) {
      blocks.resize(std::min(kBlocksAtOnce, divide_up(count - first, kBlockEdges)));
      parallel_for(blocks.size(), threads,
                   [&](std::size_t i) { read_block(first + i * kBlockEdges, blocks[i]); });
      for (const std::span<const std::int64_t> block : blocks) {
        const std::size_t step = in_pairs ? 2 : 1;
        const std::size_t to_target = in_pairs ? 1 : block.size() / 2;
        for (std::size_t at = 0; at + to_target < block.size(); at += step) {
          visit(block[at], block[at + to_target]);
          ++done;
        }
      }
    }
  } catch (const BadId& fault) {
    reject("{}, edge {}: {}", file.path(), done, fault.what());
  }
}

}  // namespace farhop::partition
