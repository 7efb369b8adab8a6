// A naive reader of shard sets, written from docs/format.md, that gives back the user's graph.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/shard/reader.hpp"
#include "support/untyped.hpp"

namespace farhop::test {

class ReadBack {
 public:
  struct InEdge {
    std::string source;
    std::uint64_t id;
    bool operator==(const InEdge&) const = default;
  };
  using InEdges = std::map<std::string, std::vector<InEdge>>;

  explicit ReadBack(const io::Path& folder)
      : manifest{shard::read_manifest(folder)}, folder_{folder} {
    shard::verify(folder, manifest.catalog, manifest.set_id, 1);
    if (manifest.node_types[0].id_kind == shard::IdKind::kText) {
      const auto text = array<char>(test::kNodes.array(shard::kIdText));
      const auto spans = array<std::uint64_t>(test::kNodes.array(shard::kIdSpans));
      for (std::size_t i = 0; i < spans.size(); i += 2)
        ids.emplace_back(&text[spans[i]], spans[i + 1]);
    } else {
      for (const auto id : array<std::int64_t>(test::kNodes.array(shard::kIds)))
        ids.push_back(std::to_string(id));
    }
    const auto offsets = array<std::uint64_t>(test::kEdges.array(shard::kInOffsets));
    const std::vector<std::uint64_t> entries = in_entries();
    for (std::size_t part = 0, node = 0; part < manifest.part_count(); ++part) {
      for (std::size_t i = 0; i < manifest.node_types[0].counts[part]; ++i, ++node) {
        part_of[ids[node]] = part;
        for (auto at = offsets[node + part]; at < offsets[node + part + 1]; ++at) {
          in_edges[ids[node]].push_back({ids[entries[2 * at]], entries[2 * at + 1]});
        }
      }
    }
  }

  // All parts' pieces, joined.
  template <class Value>
  std::vector<Value> array(const std::string& name) const {
    const shard::Array& whole = manifest.catalog.arrays.at(name);
    std::vector<Value> values;
    for (const shard::Piece& piece : whole.pieces) {
      const std::size_t start = values.size();
      values.resize(start + piece.rows * whole.row.bytes() / sizeof(Value));
      shard::read_piece(folder_, piece, writable_bytes_of(std::span{values}.subspan(start)));
    }
    return values;
  }

  std::vector<std::string> ids_in_input_order() const {
    std::vector<std::string> ordered;
    for (const auto node : array<std::uint32_t>(test::kNodes.array(shard::kInputOrder)))
      ordered.push_back(ids[node]);
    return ordered;
  }

  shard::Manifest manifest;
  std::vector<std::string> ids;  // by number in the shards
  std::map<std::string, std::size_t> part_of;
  InEdges in_edges;

 private:
  std::vector<std::uint64_t> in_entries() const {
    if (manifest.catalog.arrays.at(test::kEdges.array(shard::kInEdges)).row.dtype ==
        DType::kUint64) {
      return array<std::uint64_t>(test::kEdges.array(shard::kInEdges));
    }
    const auto narrow = array<std::uint32_t>(test::kEdges.array(shard::kInEdges));
    return {narrow.begin(), narrow.end()};
  }

  io::Path folder_;
};

}  // namespace farhop::test
