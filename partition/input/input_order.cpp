#include "partition/input/input_order.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "farhop/core/hash.hpp"
#include "farhop/shard/reader.hpp"

namespace farhop::partition {
namespace {

constexpr std::uint64_t kBlockBytes = 1 << 20;

// T is the type of a row.
template <class T>
Buffer<T> read_array(const io::Path& folder, const shard::Array& array) {
  std::uint64_t rows = 0;
  for (const shard::Piece& piece : array.pieces) rows += piece.rows;
  Buffer<T> values(rows);
  std::span<T> rest{values};
  for (const shard::Piece& piece : array.pieces) {
    shard::read_piece(folder, piece, std::as_writable_bytes(rest.first(piece.rows)));
    rest = rest.subspan(piece.rows);
  }
  return values;
}

void check_range(bool is_in_range, const io::Path& folder, const std::string& array) {
  if (!is_in_range) shard::reject_damaged(folder, array + " has a value that is out of range");
}

}  // namespace

InputNodes read_input_nodes(const io::Path& folder, const shard::Manifest& manifest,
                            TypeIndex index) {
  const auto& arrays = manifest.catalog.arrays;
  const shard::NodeType& type = manifest.node_types[index];
  InputNodes nodes{
      .ids = {.kind = type.id_kind,
              .count = static_cast<NodeId>(type.count()),
              .first = type.first_id},
      .to_shard = read_array<NodeId>(folder, arrays.at(type.array(shard::kInputOrder)))};
  check_range(nodes.to_shard.empty() || std::ranges::max(nodes.to_shard) < nodes.ids.count, folder,
              type.array(shard::kInputOrder));
  if (type.id_kind == shard::IdKind::kInteger) {
    const auto ids = read_array<std::int64_t>(folder, arrays.at(type.array(shard::kIds)));
    nodes.ids.integers.reserve(ids.size());
    for (const NodeId node : nodes.to_shard) nodes.ids.integers.push_back(ids[node]);
  } else if (type.id_kind == shard::IdKind::kText) {
    const auto spans =
        read_array<std::array<std::uint64_t, 2>>(folder, arrays.at(type.array(shard::kIdSpans)));
    const auto text = read_array<char>(folder, arrays.at(type.array(shard::kIdText)));
    const std::string name = type.array(shard::kIdSpans);
    nodes.ids.texts.reserve(spans.size());
    for (const NodeId node : nodes.to_shard) {
      const auto [start, length] = spans[node];
      check_range(start <= text.size() && length <= text.size() - start, folder, name);
      nodes.ids.texts.emplace_back(text.data() + start, length);
    }
  }
  return nodes;
}

void for_each_edge_id(const io::Path& folder, const shard::Manifest& manifest, TypeIndex index,
                      const std::function<void(EdgePosition, std::uint64_t)>& visit) {
  const shard::EdgeType& type = manifest.edge_types[index];
  const std::string name = type.array(shard::kInEdges);
  const shard::Array& entries = manifest.catalog.arrays.at(name);
  const std::uint64_t word = entries.row.bytes() / 2;
  const std::uint64_t rows = type.count() + type.skipped_rows;
  EdgePosition position = 0;
  Buffer<std::byte> block;
  for (const shard::Piece& piece : entries.pieces) {
    const io::File file = io::File::open(folder / piece.file);
    const std::uint64_t bytes = piece.rows * 2 * word;
    Checksum sum;
    for (std::uint64_t done = 0; done < bytes; done += block.size()) {
      block.resize(std::min(kBlockBytes, bytes - done));
      file.read_at(piece.offset + done, block);
      sum.add(block);
      for (std::size_t at = word; at < block.size(); at += 2 * word) {
        std::uint64_t id = 0;
        std::memcpy(&id, &block[at], word);
        check_range(id < rows, file.path(), name);
        visit(position++, id);
      }
    }
    if (sum.value() != piece.checksum) {
      shard::reject_damaged(file.path(), "its checksum does not match the manifest");
    }
  }
}

}  // namespace farhop::partition
