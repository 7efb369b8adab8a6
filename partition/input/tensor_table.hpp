#pragma once

#include <optional>
#include <string>

#include "farhop/io/input_stream.hpp"
#include "partition/input/tensor_columns.hpp"
#include "partition/input/tensor_input.hpp"
#include "partition/input/tensor_values.hpp"

namespace farhop::partition {

// Makes a tensor of the rows of one or more text tables. The first settles the columns.
class TensorTable {
 public:
  TensorTable(const TensorSource& source, const io::Path& scratch, const Messages& say)
      : source_{source}, scratch_{scratch}, say_{say} {}

  void read(io::InputStream& input, const std::string& picked);
  TensorInput finish() &&;

 private:
  void settle_columns(const io::TextTable& table, const std::string& picked);
  void add_id(const io::TextTable& table, const io::TableRow& row);

  const TensorSource& source_;
  const io::Path& scratch_;
  const Messages& say_;
  io::Fields header_;
  std::size_t width_ = 0;
  std::string picked_;
  TensorColumns columns_;
  IdSuspects suspects_;
  std::optional<TensorValues> values_;
  UserIds ids_;
};

}  // namespace farhop::partition
