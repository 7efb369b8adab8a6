// Which columns of a text table hold an edge's ends.
#pragma once

#include <cstddef>

#include "farhop/io/text_table.hpp"
#include "partition/options.hpp"

namespace farhop::partition {

struct EdgeColumns {
  std::size_t source = 0;
  std::size_t target = 1;
};

bool is_edge_header(const io::Fields& fields, const EdgeSource& file);
// The table must have a row. Refuses one that leaves the choice in doubt.
EdgeColumns choose_edge_columns(const io::TextTable& table, const EdgeSource& file);

}  // namespace farhop::partition
