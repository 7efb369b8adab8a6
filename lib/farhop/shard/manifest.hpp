// The table of contents of a shard set. docs/format.md specifies the files.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "farhop/core/dtype.hpp"
#include "farhop/io/file.hpp"

namespace farhop::shard {

inline constexpr int kFormatVersion = 1;
inline constexpr std::string_view kManifestName = "manifest.json";

// The arrays of a set, by their paths in its HDF5 files. "default" is the one node or edge type.
// Unless noted, an array has a row for each node and is split over the parts as the nodes are.

// uint64. A part has one row more than it has nodes. Values are positions in the whole edge array.
inline const std::string kInOffsets = "edges/default/in/offsets";
// A row for each edge: its source and its id, both uint32 or both uint64.
inline const std::string kInEdges = "edges/default/in/entries";
// Only with `partition --out-edges`: the same two by source, with the target in each entry and
// positions from 0, and for each entry the uint64 position of its edge in kInEdges.
inline const std::string kOutOffsets = "edges/default/out/offsets";
inline const std::string kOutEdges = "edges/default/out/entries";
inline const std::string kOutPositions = "edges/default/out/positions";
// uint32. Row i is the node that came i-th in the input.
inline const std::string kInputOrder = "nodes/default/input_order";
// int64, unless ids are text: each node's id.
inline const std::string kIds = "nodes/default/ids";
// For text ids: each node's (start, length) in kIdText as uint64, and the uint8 text itself, of
// which a part holds that of its own nodes.
inline const std::string kIdSpans = "nodes/default/id_spans";
inline const std::string kIdText = "nodes/default/id_text";
// Unless ids are dense: uint64 (id_hash, node) in ascending order, and for each bucket
// scale_to(id_hash, nodes) the uint32 (first row, row count) of its hashes in that index.
inline const std::string kIdIndex = "nodes/default/id_index";
inline const std::string kIdBuckets = "nodes/default/id_buckets";

enum class Domain { kNodes, kEdges };
// The array of a tensor. An edge tensor has a row for each row of kInEdges.
std::string tensor_array(Domain domain, std::string_view name);
// Refuses a name that is no plain word, or that a batch uses for its own arrays.
void check_tensor_name(std::string_view name);

// One part's rows of an array: a contiguous HDF5 dataset, or a range of one.
struct Piece {
  std::string file;
  std::uint64_t offset = 0;
  std::uint64_t rows = 0;
  std::uint64_t checksum = 0;
};

// What a tensor's integers stand for, if they were made by numbering words. -1 is no class.
struct Classes {
  static constexpr std::uint64_t kMostNames = 1 << 16;

  std::uint64_t count = 0;         // 0 for a tensor of plain numbers
  std::vector<std::string> names;  // by number, in UTF-8; none if there are over kMostNames
};

struct Array {
  RowType row;
  std::vector<Piece> pieces;  // one for each part
  Classes classes;
};

struct FileEntry {
  std::uint64_t bytes = 0;
  std::uint64_t frame_checksum = 0;  // of the bytes outside all pieces
};

// Arrays, and the files that hold them.
struct Catalog {
  std::map<std::string, Array> arrays;
  std::map<std::string, FileEntry> files;
};

enum class IdKind {
  kDense,  // the i-th node of the input has the id first_id + i
  kInteger,
  kText,
};

struct Part {
  std::uint64_t nodes = 0;
  std::uint64_t edges = 0;  // in-edges of its nodes
};

struct TensorInfo {
  std::string name;
  Domain domain;
  RowType row;
};

std::vector<TensorInfo> tensors_in(const Catalog& catalog);

struct Manifest {
  std::uint64_t set_id = 0;  // a hash of the content, which every file of the set carries
  std::vector<Part> parts;
  std::uint64_t first_edge = 0;  // the position of the first edge
  std::uint64_t cut_edges = 0;
  IdKind id_kind = IdKind::kDense;
  std::int64_t first_id = 0;
  Catalog catalog;

  std::uint64_t nodes() const;
  std::uint64_t edges() const;
  double edge_cut() const;
  bool has_out_edges() const { return catalog.arrays.contains(kOutEdges); }
  std::vector<TensorInfo> tensors() const { return tensors_in(catalog); }
  // Null unless the set has a tensor of that name that holds classes.
  const Classes* classes_of(std::string_view tensor) const;
};

std::string to_text(const Manifest& manifest);
// Checks the version, the manifest's own checksum, and that the arrays fit the parts.
// `source` is named in errors.
Manifest parse_manifest(std::string_view text, const io::Path& source);
std::string read_manifest_text(const io::Path& folder);
Manifest read_manifest(const io::Path& folder);

// Whether a file of this name in a shard folder is one that farhop writes.
bool is_shard_file(const io::Path& name);

}  // namespace farhop::shard
