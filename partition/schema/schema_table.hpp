// The tables that a schema names.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "farhop/io/source.hpp"
#include "farhop/io/text_table.hpp"
#include "partition/messages.hpp"
#include "partition/schema/schema.hpp"

namespace farhop::partition {

// What is known of the tables of one key `file`, before and while they are read.
struct TableSeries {
  const Files& files;
  std::vector<Column> wanted;  // any may be empty
  // Whether a row is the header, where no wanted column has a name to tell it by.
  std::function<bool(const io::Fields&)> is_header = [](const io::Fields&) { return false; };
  io::Fields names;  // of the last header, which hold for a table that goes on without one
};

class SchemaTable {
 public:
  SchemaTable(io::InputStream& input, const std::string& part, TableSeries& series);

  io::TextTable& text() { return table_; }
  const io::TextTable& text() const { return table_; }
  // Empty if there is no header.
  const io::Fields& names() const { return names_; }
  // Whether it has neither rows nor a header.
  bool is_blank() const { return table_.preview().empty() && table_.header().fields.empty(); }
  // Refuses a column that it lacks, or has twice.
  std::size_t find(const Column& column) const;
  // Its name, or else its number from 1.
  std::string name_of(std::size_t column) const;
  // Before the rows, of which only these columns will be read. Refuses a first row that may as well
  // be a header.
  void start(std::span<const std::size_t> columns);
  // Gives a field for each column that find() does.
  bool next(io::TableRow& row);
  // After the rows: refuses a comment that may as well be a row.
  void check_comments() const;

 private:
  io::TextTable table_;
  io::Fields names_;
};

// For a series that gave no row: warns if it lacks even a header, as after an export that failed.
void question_emptiness(const TableSeries& series, const Place& place, const Messages& say);

// Opens each file in turn, for visit(input, what follows its colon).
void for_each_file(const Files& files,
                   const std::function<void(io::InputStream&, const std::string&)>& visit);
// "a.csv", or "a.csv and 3 more".
std::string describe(const Files& files);

}  // namespace farhop::partition
