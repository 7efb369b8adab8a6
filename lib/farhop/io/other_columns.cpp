#include "farhop/io/other_columns.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/io/columns.hpp"
#include "farhop/io/field.hpp"

namespace farhop::io {

void OtherColumns::require_none(const Path& path) const {
  if (wanted.empty()) return;
  reject("{} is an array, so it has no column {}.\n{}", path, shown(wanted.front()), cure);
}

OtherColumnReader::OtherColumnReader(const TextTable& table, const OtherColumns& others,
                                     const std::vector<std::size_t>& used)
    : table_{table}, others_{others} {
  Fields names = table.header().fields;
  for (const std::string& name : others.wanted) {
    const auto column = column_called(names, name);
    if (!column) {
      Fields quoted(names.size());
      std::ranges::transform(names, quoted.begin(), shown);
      reject("{} has no column {}. It has {}.\n{}", table.path(), shown(name),
             names.empty() ? "no header" : fmt::to_string(fmt::join(quoted, ", ")), others.cure);
    }
    if (std::ranges::count(names, names[*column]) > 1) {
      reject("{} has several columns {}. Rename all but one.", table.path(), shown(name));
    }
    columns_.push_back(*column);
  }
  if (names.empty() || !others.unread) return;
  names.resize(std::max(names.size(), table.width()));
  for (const std::size_t column : used) names[column].clear();
  for (const std::size_t column : columns_) names[column].clear();
  others.unread(table.path(), names);
}

void OtherColumnReader::read(const TableRow& row) const {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::string& field = row.fields[columns_[i]];
    if (field.size() > kLongestOtherField) {
      table_.reject_line(row.line,
                         fmt::format("its {} is longer than {} bytes. Shorten it, or leave that "
                                     "column out.",
                                     shown(others_.wanted[i]), kLongestOtherField));
    }
    if (!is_utf8(field)) {
      table_.reject_line(row.line, fmt::format("its {} is not UTF-8. Save the file as UTF-8.",
                                               shown(others_.wanted[i])));
    }
    others_.take(i, field);
  }
}

}  // namespace farhop::io
