// Which columns of a text table hold a tensor's ids and its values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "farhop/io/text_table.hpp"
#include "partition/options.hpp"

namespace farhop::partition {

struct TensorColumns {
  std::optional<std::size_t> id;
  std::vector<std::size_t> values;
};

// `picked` is what follows the colon in FILE:COLUMNS.
io::TableOptions tensor_table_options(const TensorSource& source, const std::string& picked);
// The table must have a row. Refuses one that leaves the choice in doubt.
TensorColumns choose_tensor_columns(const io::TextTable& table, const TensorSource& source,
                                    const std::string& picked);

}  // namespace farhop::partition
