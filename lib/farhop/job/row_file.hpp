// The file of a job that gives one row for each seed.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "farhop/core/dtype.hpp"
#include "farhop/core/ids.hpp"
#include "farhop/io/file.hpp"

namespace farhop::job {

enum class RowFormat { kNpy, kHdf5, kCsv };
// By the name's ending. Refuses one that it doesn't know.
RowFormat row_format_of(const io::Path& path);

struct RowFileShape {
  RowFormat format;
  RowType row;
  std::uint64_t rows = 0;
  bool text_ids = false;
  bool predictions = false;
  bool class_names = false;
  std::vector<std::string> id_columns{"node_id"};
};

struct RowBlock {
  std::span<const UserIds> ids;  // by column; not needed for .npy
  std::span<const std::byte> rows;
  std::span<const std::int64_t> predictions;
  const TextIds& class_names;
};

class RowFile {
 public:
  static std::unique_ptr<RowFile> create(const io::Path& path, const RowFileShape& shape);
  virtual ~RowFile() = default;

  virtual void append(const RowBlock& block) = 0;
  virtual void close() {}
};

}  // namespace farhop::job
