#include "farhop/io/node_directory.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/io/field.hpp"

namespace farhop::io {

std::string unknown_id(std::string_view id, const NodeDirectory& graph) {
  const bool is_typed = !graph.type.empty();
  return fmt::format("{} {} is not in the graph{}{}.\nUse the ids of {}.",
                     is_typed ? graph.type : "node", id, graph.id_range.empty() ? "" : "; ",
                     graph.id_range, is_typed ? "that type" : "the partitioned edge list");
}

UserIds as_ids_of(const NodeDirectory& graph, IntegerIds ids) {
  if (!graph.text_ids) return ids;
  TextIds texts;
  texts.reserve(ids.size());
  for (const std::int64_t id : ids) texts.push_back(std::to_string(id));
  return texts;
}

void take_id(UserIds& ids, const TextTable& table, TableRow& row, std::size_t column,
             const NodeDirectory& graph) {
  std::string& field = row.fields.at(column);
  if (graph.text_ids) return std::get<TextIds>(ids).push_back(std::move(field));
  const auto id = parse_whole_id(field);
  if (!id) table.reject_line(row.line, unknown_id(shown(field), graph));
  std::get<IntegerIds>(ids).push_back(*id);
}

std::vector<NodeId> require_nodes(const UserIds& ids, const NodeDirectory& graph,
                                  const std::function<std::string(std::size_t)>& place) {
  std::vector<NodeId> nodes(id_count(ids));
  if (nodes.empty()) return nodes;
  graph.find(ids, nodes);
  if (const auto unknown = std::ranges::find(nodes, kNoNode); unknown != nodes.end()) {
    const std::size_t i = unknown - nodes.begin();
    reject("{}: {}", place(i),
           unknown_id(graph.text_ids ? shown(std::get<TextIds>(ids)[i])
                                     : std::to_string(std::get<IntegerIds>(ids)[i]),
                      graph));
  }
  return nodes;
}

}  // namespace farhop::io
