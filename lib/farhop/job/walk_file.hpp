// Walks on their way to the user's file.
#pragma once

#include <optional>

#include "farhop/io/hdf5.hpp"
#include "farhop/job/row_file.hpp"
#include "farhop/sample/options.hpp"
#include "farhop/store/id_map.hpp"

namespace farhop::job {

// Walks as segments keep them: int64 rows with the number of steps, then each node's id, and -1
// after a dead end. Text ids are looked up only for the final file, so nodes stand in for them.
class WalkRows {
 public:
  // Of a seed's walks together.
  static RowType row_type(const sample::WalkOptions& walk);

  WalkRows(const store::IdMap& ids, std::size_t length) : ids_{ids}, length_{length} {}

  // Takes what a Walker gives. The rows stay until the next call.
  std::span<const std::int64_t> of(std::span<const NodeId> walks);

 private:
  const store::IdMap& ids_;
  std::size_t length_;
  Buffer<NodeId> nodes_;
  Buffer<std::int64_t> rows_;
  store::NodeFetch fetch_;
};

// Refuses a .npy file for ids that it can't hold, or can't tell from a dead end.
void check_walk_format(const io::Path& path, const store::IdMap& ids);

// A row for each walk.
class WalkFile {
 public:
  WalkFile(const io::Path& path, RowFormat format, const store::IdMap& ids, std::uint64_t walks,
           std::uint64_t length);

  // Takes rows of WalkRows.
  void append(std::span<const std::byte> rows);
  void close();

 private:
  TextIds texts_of(std::span<const std::int64_t> nodes) const;
  void append_csv(std::span<const std::int64_t> steps, std::span<const std::int64_t> nodes);

  RowFormat format_;
  const store::IdMap& ids_;
  std::uint64_t width_;
  std::uint64_t written_ = 0;  // walks
  std::optional<io::File> plain_;
  std::optional<io::Hdf5Writer> hdf5_;
  std::uint64_t walks_offset_ = 0;
  std::uint64_t steps_offset_ = 0;
};

}  // namespace farhop::job
