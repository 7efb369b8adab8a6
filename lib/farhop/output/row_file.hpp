// The file of a job that gives one row for each seed.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "farhop/core/dtype.hpp"
#include "farhop/core/ids.hpp"
#include "farhop/engine/carried_column.hpp"
#include "farhop/io/file.hpp"

namespace farhop::output {

enum class RowFormat { kNpy, kHdf5, kCsv };
// By the name's ending. Refuses one that it doesn't know.
RowFormat row_format_of(const io::Path& path);

// Refuses a name for a carried column that such a file may have for something else.
void check_column_name(const std::string& name, bool of_links);

struct RowFileShape {
  RowFormat format;
  RowType row;
  std::uint64_t rows = 0;
  bool text_ids = false;
  bool predictions = false;
  bool class_names = false;
  std::vector<std::string> id_columns{"node_id"};
  std::span<const engine::CarriedColumn> carried;  // they come last
};

struct RowBlock {
  std::span<const UserIds> ids;  // by column; not needed for .npy
  std::span<const std::byte> rows;
  std::span<const std::int64_t> predictions;
  const TextIds& class_names;
  std::span<const engine::CarriedValues> carried;
};

class RowFile {
 public:
  static std::unique_ptr<RowFile> create(const io::Path& path, const RowFileShape& shape);
  virtual ~RowFile() = default;

  virtual void append(const RowBlock& block) = 0;
  virtual void close() {}
};

}  // namespace farhop::output
