// The schema's key edge_order. An R-GCN knows its relations only by their places.
#pragma once

#include <span>
#include <vector>

#include "partition/input/graph.hpp"
#include "partition/schema/schema.hpp"

namespace farhop::partition {

// The edge types in the order that the schema names them, or none if it doesn't. Refuses a list
// that hasn't each type once.
std::vector<TypeIndex> edge_order_of(const Schema& schema, const shard::Types& types);
void put_edge_types_in(std::span<const TypeIndex> order, Graph& graph);

}  // namespace farhop::partition
