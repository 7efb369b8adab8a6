// Turning the ids in a user's file into nodes.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "farhop/core/ids.hpp"
#include "farhop/io/text_table.hpp"

namespace farhop::io {

// Readers pass on this many ids at a time, or fewer.
inline constexpr std::uint64_t kPieceIds = 1 << 16;

// What a reader needs to know of the graph's nodes, or of those of one type.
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
  // That of its nodes, and all that the graph has. Both are empty in an untyped graph.
  std::string type;
  std::vector<std::string> all_types;
};

std::string unknown_id(std::string_view id, const NodeDirectory& graph);
UserIds as_ids_of(const NodeDirectory& graph, IntegerIds ids);
// Moves the row's field to a list of the graph's kind. Refuses one that can't be such an id.
void take_id(UserIds& ids, const TextTable& table, TableRow& row, std::size_t column,
             const NodeDirectory& graph);
// Refuses an id that isn't in the graph. `place(i)` says where the i-th stood in the file.
std::vector<NodeId> require_nodes(const UserIds& ids, const NodeDirectory& graph,
                                  const std::function<std::string(std::size_t)>& place);

}  // namespace farhop::io
