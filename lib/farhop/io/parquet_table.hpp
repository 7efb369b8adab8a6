// A Parquet file as the table that its writer had: with pandas' index in front, and with the
// columns that Spark keeps in the names of folders at the end. TextTable reads Parquet through
// this.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "farhop/io/text_table.hpp"
#include "farhop/parquet/reader.hpp"

namespace farhop::io {

// Takes nothing from the input.
bool is_parquet(InputStream& input);

class ParquetTable {
 public:
  explicit ParquetTable(InputStream& input);

  // An index without a name has an empty one.
  Fields names() const;
  bool has_unnamed_index() const { return has_unnamed_index_; }
  std::size_t folder_columns() const { return folder_columns_; }
  const parquet::Column& column(std::size_t index) const { return columns_[index]; }
  std::string description() const;

  // These are as TextTable's. Rows are numbered from 1.
  void read_only(std::span<const std::size_t> columns);
  bool next(TableRow& row);
  bool next_plain(IntegerRows& rows);

 private:
  struct Column : parquet::Column {
    // Its place in the file, or else its value in each row.
    std::optional<std::size_t> stored;
    std::function<std::string(std::uint64_t row)> value;
    bool is_read = true;
  };

  void put_index_first();
  void add_folder_columns(const InputStream& input);
  void start();
  bool reach_next_row();

  std::unique_ptr<parquet::Reader> reader_;
  std::vector<Column> columns_;
  bool has_unnamed_index_ = false;
  std::size_t folder_columns_ = 0;
  std::string about_folders_;
  std::uint64_t next_row_ = 0;
  std::uint64_t batch_start_ = 0;
  std::uint64_t batch_end_ = 0;
  std::array<std::vector<std::int64_t>, 2> integers_;
};

}  // namespace farhop::io
