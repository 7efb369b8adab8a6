// Whether what was read from a table of edges makes sense. None of these changes the result.
#pragma once

#include "partition/input/edge_input.hpp"

namespace farhop::partition {

// Going by the first rows. Returns whether it warned.
bool question_matrix(const io::TextTable& table, const EdgeReading& reading);
void question_columns(const io::TextTable& table, io::EdgeColumns columns,
                      const EdgeReading& reading);
// Whether rows of different widths can each be a node and its neighbours.
bool may_be_adjacency_list(const io::TextTable& table);

// Why the two columns seem to hold different kinds of node, or nothing.
std::string sign_of_two_kinds(const io::TextTable& table, io::EdgeColumns columns,
                              const EdgeSource& source);
// After all edges: warns if there was such a sign, and some ids are both sources and targets.
void warn_of_merged_kinds(const EdgeReading& reading);

}  // namespace farhop::partition
