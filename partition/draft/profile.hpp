// What the first rows of a table show about each of its columns.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "farhop/io/edge_columns.hpp"
#include "farhop/io/input_stream.hpp"

namespace farhop::partition {

struct ColumnProfile {
  enum Kind { kEmpty, kIntegers, kNumbers, kDates, kNumberLists, kWordLists, kWords };

  std::string name;  // empty if the header gives none, or gives it twice
  std::size_t index = 0;
  Kind kind = kEmpty;
  std::uint64_t missing = 0;
  std::uint64_t filled = 0;
  // The distinct integers, or hashes of other values, in ascending order. Of fractions, only a few.
  std::vector<std::int64_t> values;
  // Those that fit every date. The empty one is ISO 8601.
  std::vector<std::string> date_patterns;
  std::optional<char> separator;  // of lists that need one
  std::uint64_t distinct_words = 0;

  bool may_be_key() const { return kind == kIntegers || kind == kWords; }
  bool is_unique() const { return may_be_key() && missing == 0 && values.size() == filled; }
  bool is_binary() const { return kind == kIntegers && values.front() >= 0 && values.back() <= 1; }
  // The share of its distinct values that `other` has too.
  double share_in(const ColumnProfile& other) const;
};

struct TableProfile {
  std::string name;  // in snake case
  std::vector<io::Path> paths;
  bool has_header = false;
  std::optional<io::EdgeColumns> ends;  // if the header names a source and a target
  std::uint64_t rows = 0;
  bool is_whole = true;  // or else it has more rows than were read
  std::vector<ColumnProfile> columns;
};

// The fields of the header, or none.
io::Fields header_of(const io::Path& path);
// The files are one table. A folder among them stands for its files.
TableProfile profile_table(const std::string& name, const std::vector<io::Path>& paths);

}  // namespace farhop::partition
