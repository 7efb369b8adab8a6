// Guesses what a table's other columns should become.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "partition/draft/keys.hpp"

namespace farhop::partition {

// As a schema names it: "name", or its number.
std::string column_in_toml(const ColumnProfile& column);

// The lines of one type's tensors.
class TensorLines {
 public:
  // Nodes get one tensor x of their columns, and edges a tensor of each.
  explicit TensorLines(bool of_nodes) : of_nodes_{of_nodes} {}

  // `origin` holds the keys that name the table, unless it is the type's own.
  void add_table(const TableGuess& guess, const std::string& origin = "");
  // `file` is in quotes.
  void add_array(const std::string& name, const std::string& file, const std::string& remark);
  std::string text() const;

 private:
  void add_column(const ColumnProfile& column, const TableProfile& table);
  void add_time(const ColumnProfile& column);
  void add_feature(const ColumnProfile& column, std::vector<std::string> settings,
                   const std::string& remark);
  void add_tensor(const std::string& name, const std::string& piece, const std::string& remark);
  std::string piece_of(const ColumnProfile& column, std::vector<std::string> settings) const;
  void leave_out(const ColumnProfile& column, const std::string& reason);

  bool of_nodes_;
  std::string origin_;
  std::set<std::string> names_{"x"};
  std::string features_;
  std::string tensors_;
  std::string left_out_;
};

}  // namespace farhop::partition
