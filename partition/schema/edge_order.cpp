#include "partition/schema/edge_order.hpp"

#include <algorithm>
#include <utility>

#include "partition/schema/places.hpp"

namespace farhop::partition {

std::vector<TypeIndex> edge_order_of(const Schema& schema, const shard::Types& types) {
  const Place& place = schema.edge_order_place;
  std::vector<TypeIndex> order;
  order.reserve(schema.edge_order.size());
  for (const std::string& name : schema.edge_order) {
    order.push_back(at_place(place, [&] { return types.edge_type_called(name); }));
  }
  for (TypeIndex type = 0; !order.empty() && type < types.edge_types.size(); ++type) {
    const auto count = std::ranges::count(order, type);
    if (count == 1) continue;
    reject_at(place, "edge_order {} {}. List every edge type once, with the reverses.",
              count == 0 ? "lacks" : "repeats", types.edge_types[type].name);
  }
  return order;
}

void put_edge_types_in(std::span<const TypeIndex> order, Graph& graph) {
  if (order.empty()) return;
  const auto place_of = [&](TypeIndex type) {
    return static_cast<TypeIndex>(std::ranges::find(order, type) - order.begin());
  };
  const std::vector<shard::EdgeType> types = std::exchange(graph.types.edge_types, {});
  std::vector<EdgeList> edges = std::exchange(graph.edges, {});
  for (const TypeIndex type : order) {
    shard::EdgeType& moved = graph.types.edge_types.emplace_back(types[type]);
    if (moved.reverse) moved.reverse = place_of(*moved.reverse);
    graph.edges.push_back(std::move(edges[type]));
  }
  for (Tensor& tensor : graph.tensors) {
    if (tensor.domain == shard::Domain::kEdges) tensor.type = place_of(tensor.type);
  }
}

}  // namespace farhop::partition
