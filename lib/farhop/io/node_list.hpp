// Lists of nodes as users save them: text with an id a line, or an array of ids or a boolean mask.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "farhop/core/ids.hpp"
#include "farhop/io/file.hpp"

namespace farhop::io {

// What the reader needs to know of the graph.
struct NodeDirectory {
  std::uint64_t nodes = 0;
  bool text_ids = false;
  // Such as "its ids are 0 to 2707", for the message about an unknown id. May be empty.
  std::string id_range;
  // Takes ids of the graph's kind, and gives kNoNode for each that isn't in it.
  std::function<void(const UserIds& ids, std::span<NodeId> out)> find;
  // The nodes at these places of the graph's input order, which is what a mask refers to.
  std::function<void(std::span<const NodeId> rows, std::span<NodeId> out)> at_rows;
  // Is told of a reading that is in doubt.
  std::function<void(const std::string&)> note = [](const std::string&) {};
};

// `path` may be a folder of lists, or FILE:PART for an archive's array or a table's column.
// Streams the list to `sink` in order, in pieces of bounded size, reading the file once.
// An id that isn't in the graph is an InputError that names the file and line.
void read_node_list(const Path& path, const NodeDirectory& graph,
                    const std::function<void(std::span<const NodeId>)>& sink);

}  // namespace farhop::io
