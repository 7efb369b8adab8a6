#pragma once

#include <optional>

#include "farhop/engine/walk_rows.hpp"
#include "farhop/io/hdf5.hpp"
#include "farhop/output/row_file.hpp"

namespace farhop::output {

// Refuses a .npy file for ids that it can't hold, or can't tell from a dead end.
void check_walk_format(const io::Path& path, const engine::WalkIds& ids);

// A row for each walk.
class WalkFile {
 public:
  WalkFile(const io::Path& path, RowFormat format, const engine::WalkIds& ids, std::uint64_t walks);

  // Takes rows of WalkRows.
  void append(std::span<const std::byte> rows);
  void close();

 private:
  void append_csv(std::span<const std::int64_t> steps, std::span<const std::int64_t> nodes);

  RowFormat format_;
  const engine::WalkIds& ids_;
  std::uint64_t width_;
  std::uint64_t written_ = 0;  // walks
  std::optional<io::File> plain_;
  std::optional<io::Hdf5Writer> hdf5_;
  std::uint64_t walks_offset_ = 0;
  std::uint64_t steps_offset_ = 0;
};

}  // namespace farhop::output
