// What a list of seeds holds besides its nodes.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "farhop/core/ids.hpp"
#include "farhop/io/text_table.hpp"

namespace farhop::io {

struct OtherColumns {
  // The names of columns to read too, and who gets each row's field of the `column`-th of them.
  Fields wanted;
  std::function<void(std::size_t column, const std::string& field)> take;
  // Ends the refusal of a file that lacks one.
  std::string cure;
  // Is told of the names of the columns that aren't read, for each table.
  std::function<void(const Path& table, const Fields& names)> unread;
  // Gets the positions of a mask's true values, just before their nodes are passed on.
  std::function<void(std::span<const NodeId> positions)> take_mask_positions;

  // For a file that is an array.
  void require_none(const Path& path) const;
};

// Finds the wanted columns in one table, and passes their fields on.
class OtherColumnReader {
 public:
  // `used` are the columns that the caller reads itself.
  OtherColumnReader(const TextTable& table, const OtherColumns& others,
                    const std::vector<std::size_t>& used);

  void read(const TableRow& row) const;

 private:
  const TextTable& table_;
  const OtherColumns& others_;
  std::vector<std::size_t> columns_;
};

inline constexpr std::size_t kLongestOtherField = 1024;  // in bytes

}  // namespace farhop::io
