// A Parquet file's columns as they are stored, a batch of rows at a time. Arrow decodes them, and
// is an optional part of the build.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace farhop::parquet {

// Each member of a struct is a column, named STRUCT.MEMBER.
struct Column {
  std::string name;
  bool holds_dates = false;
  bool holds_lists = false;
};

// Every call refuses a file that is damaged.
class Reader {
 public:
  virtual ~Reader() = default;

  virtual const std::vector<Column>& columns() const = 0;
  virtual std::uint64_t rows() const = 0;
  // What the writer noted under that key, or nothing.
  virtual std::string metadata(const std::string& key) const = 0;

  // Goes to before the first batch. Only these columns, which ascend, may then be asked for.
  virtual void start(std::span<const std::size_t> columns) = 0;
  // Gives its number of rows, which is 0 at the end.
  virtual std::size_t next_batch() = 0;
  // A value of the batch, as docs/tables.md spells it. A null is empty.
  virtual void print(std::size_t column, std::size_t row, std::string& field) const = 0;
  // All of a column's values in the batch. False unless they are integers that fit, and none null.
  virtual bool integers(std::size_t column, std::vector<std::int64_t>& values) const = 0;
};

// In a build without Arrow, this refuses the file.
std::unique_ptr<Reader> open(const std::filesystem::path& path);
// Nothing in a build without it.
std::optional<std::string> arrow_version();

}  // namespace farhop::parquet
