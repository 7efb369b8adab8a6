#include <algorithm>

#include "farhop/core/parallel.hpp"
#include "farhop/io/npy.hpp"
#include "partition/input/edge_input.hpp"

namespace farhop::partition {
namespace {

constexpr std::uint64_t kBlockEdges = 1 << 14;
constexpr std::uint64_t kBlocksAtOnce = 16;

EdgeAxis axis_of(const io::NpyFile& file, std::optional<EdgeAxis> given) {
  const std::vector<std::uint64_t>& shape = file.layout().shape;
  const bool in_rows = shape.size() == 2 && shape[1] == 2 && given != EdgeAxis::kColumns;
  const bool in_columns = shape.size() == 2 && shape[0] == 2 && given != EdgeAxis::kRows;
  if (shape.size() == 2 && shape[0] == shape[1] && shape[0] > 2) {
    reject(
        "{} has the shape {}, as an adjacency matrix does.\n"
        "Save it with scipy.sparse.save_npz(OUT, scipy.sparse.csr_matrix(array)).",
        file.path(), io::shape_text(shape));
  }
  if (!in_rows && !in_columns) {
    reject("{} has the shape {}. Save edges as {}, and their other values with --edge-data.",
           file.path(), io::shape_text(shape),
           !given                     ? "(2, E) or (E, 2)"
           : given == EdgeAxis::kRows ? "(E, 2)"
                                      : "(2, E)");
  }
  if (in_rows && in_columns) {
    IntegerIds ids(4);
    file.read_ids(0, ids);
    if (ids[1] != ids[2]) {
      reject(
          "{} has the shape (2, 2), so its edges may be its rows or its columns.\n"
          "Pass --edges-in rows, or --edges-in columns for PyG's edge_index.",
          file.path());
    }
  }
  return in_rows ? EdgeAxis::kRows : EdgeAxis::kColumns;
}

}  // namespace

void read_edge_array(const io::NpyFile& file, const EdgeReading& reading) {
  IdMapper& ids = reading.ids;
  const std::uint64_t first_id = reading.edges.size();
  const io::NpyLayout& layout = file.layout();
  if (layout.count == 0) return;
  const bool in_rows = axis_of(file, reading.source.axis) == EdgeAxis::kRows;
  reading.say.note(fmt::format("{}: {} of shape {}, an edge in each {}", file.path(),
                               name_of(layout.dtype), io::shape_text(layout.shape),
                               in_rows ? "row" : "column"));

  const std::uint64_t count = layout.count / 2;
  const bool in_pairs = in_rows != layout.fortran_order;
  const auto read_block = [&](std::uint64_t first, IntegerIds& block) {
    const std::size_t size = std::min(kBlockEdges, count - first);
    block.resize(2 * size);
    if (in_pairs) return file.read_ids(2 * first, block);
    file.read_ids(first, std::span{block}.first(size));
    file.read_ids(count + first, std::span{block}.last(size));
  };
  std::vector<IntegerIds> blocks;
  try {
    for (std::uint64_t first = 0; first < count; first += kBlocksAtOnce * kBlockEdges) {
      blocks.resize(std::min(kBlocksAtOnce, divide_up(count - first, kBlockEdges)));
      parallel_for(blocks.size(), reading.threads,
                   [&](std::size_t i) { read_block(first + i * kBlockEdges, blocks[i]); });
      for (const std::span<const std::int64_t> block : blocks) {
        const std::size_t step = in_pairs ? 2 : 1;
        const std::size_t to_target = in_pairs ? 1 : block.size() / 2;
        for (std::size_t at = 0; at + to_target < block.size(); at += step) {
          reading.add({ids.number(block[at]), ids.number(block[at + to_target])});
        }
      }
    }
  } catch (const BadId& fault) {
    reject("{}, edge {}: {}", file.path(), reading.edges.size() - first_id, fault.what());
  }
}

}  // namespace farhop::partition
