// Lists of nodes as users save them: text with an id a line, or an array of ids or a boolean mask.
#pragma once

#include <functional>
#include <span>

#include "farhop/io/node_directory.hpp"
#include "farhop/io/other_columns.hpp"

namespace farhop::io {

// `path` may be a folder of lists, or FILE:PART for an archive's array or a table's column.
// Streams the list to `sink` in order, in pieces of bounded size, reading the file once.
// An id that isn't in the graph is an InputError that names the file and line.
void read_node_list(const Path& path, const NodeDirectory& graph,
                    const std::function<void(std::span<const NodeId>)>& sink,
                    const OtherColumns& others = {});

}  // namespace farhop::io
