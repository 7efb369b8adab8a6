// Tables as people save them. The delimiter, title and header are settled from the first lines,
// and then the rows stream by. A Parquet file gives its values as text too, but leaves nothing of
// that to settle. docs/tables.md gives the rules.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "farhop/io/delimiter.hpp"
#include "farhop/io/integer_rows.hpp"
#include "farhop/io/lines.hpp"

namespace farhop::io {

using Fields = std::vector<std::string>;

struct TableRow {
  std::uint64_t line = 0;  // in Parquet the row, from 1
  Fields fields;
};

// None of these matters to Parquet.
struct TableOptions {
  // Whether a row holds the column names that the caller knows.
  std::function<bool(const Fields&)> is_header;
  // Whether there is a header, if the user said so.
  std::optional<bool> header;
  std::optional<char> delimiter;
  // Set where a row may be a single text id. Spaces then delimit nothing, and words above numbers
  // are no header.
  bool free_text = false;
  // Set where the first line may count the rows and their values, as in word2vec's format.
  bool may_state_shape = false;
};

class ParquetTable;

class TextTable {
 public:
  TextTable(InputStream& input, TableOptions options);
  ~TextTable();

  const Path& path() const { return path_; }
  // Without fields if there is none.
  const TableRow& header() const { return header_; }
  // Whether the first column is the unnamed index that pandas and R write.
  bool has_index_column() const;
  // The first rows, which next() also gives.
  std::span<const TableRow> preview() const { return preview_; }
  // Whether the first row was taken as data though it looks as much like a header.
  bool first_row_in_doubt() const;
  // Whether the first row is 0,1,..., as pandas heads columns that have no names.
  bool first_row_counts_columns() const;
  // Up to the last column that the header or the first rows fill.
  std::size_t width() const { return width_; }
  // NUL in Parquet.
  char delimiter() const { return splitter_ ? splitter_->delimiter() : '\0'; }
  // Whether the file itself says that it has a header, so that nothing else can be meant by it.
  bool has_sure_header() const { return parquet_ != nullptr; }
  // The names of the last columns, if a Parquet file's folders gave them.
  std::span<const std::string> folder_columns() const;
  // Whether the file says that a column holds dates, which are then given in ISO 8601, or lists,
  // which are given with commas. The user's pattern or separator doesn't apply to these.
  bool holds_dates(std::size_t column) const;
  bool holds_lists(std::size_t column) const;
  // Where the last field of each row is a dictionary, every key of the first rows adds a column.
  std::optional<std::size_t> attribute_column(std::string_view key) const;
  // What the first line says, under TableOptions::may_state_shape.
  std::optional<std::uint64_t> stated_rows() const { return stated_rows_; }
  const std::string& first_comment() const { return first_comment_; }
  // Such as "comma-separated text with a header".
  std::string description() const;

  // Lets the other fields of later rows be empty, where that saves reading them.
  void read_only(std::span<const std::size_t> columns);
  // Refuses a row of another width than the first. Empty fields at the end don't count, and
  // are added up to width().
  bool next(TableRow& row);
  // Adds a sentence to that refusal.
  void offer_for_widths(std::string_view cure) { cure_for_widths_ = cure; }
  // Reads many rows at once. False if the next row, if any, is one for next().
  bool next_plain(IntegerRows& rows);
  // For a table of text ids, after its last row: refuses one with a comment that may be a row.
  void check_comments() const;
  // "FILE, line 7", or "FILE, row 7".
  std::string place(std::uint64_t line) const;
  [[noreturn]] void reject_line(std::uint64_t line, std::string_view message) const;

 private:
  void open_parquet(InputStream& input);
  void open_text(InputStream& input);
  void take_shape(std::vector<Line>& head);
  void split_preview(std::vector<Line> head);
  void unwrap(std::string& text) const;
  void split(const Line& line, TableRow& row) const;
  void find_header(std::span<const Line> comments);
  void find_attributes();
  void add_attributes(Fields& fields) const;
  void note_comment(const Line& comment);
  bool next_unchecked(TableRow& row);

  Path path_;
  TableOptions options_;
  std::unique_ptr<ParquetTable> parquet_;
  std::optional<LineReader> lines_;  // or else this
  std::optional<FieldSplitter> splitter_;
  TableRow header_;
  TableRow pattern_;  // the header or the first row
  std::vector<TableRow> preview_;
  std::size_t width_ = 0;
  std::size_t previewed_ = 0;
  std::size_t title_rows_ = 0;
  bool rows_in_brackets_ = false;
  Fields attribute_keys_;
  std::size_t first_attribute_ = 0;
  std::optional<std::uint64_t> stated_rows_;
  std::string first_comment_;
  std::string cure_for_widths_;
  std::optional<Line> doubtful_comment_;
  Line line_;
};

// The number of fields up to the last that isn't empty.
std::size_t filled_width(const Fields& fields);

}  // namespace farhop::io
