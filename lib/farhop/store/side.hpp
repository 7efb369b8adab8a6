#pragma once

#include "farhop/shard/types.hpp"

namespace farhop::store {

// Whether a node's list has its in-edges or its out-edges.
enum class Side { kIn, kOut };

// The node type that has an edge type's lists on that side, and the one that they lead to.
inline TypeIndex owner_type(const shard::EdgeType& type, Side side) {
  return side == Side::kIn ? type.target : type.source;
}
inline TypeIndex neighbor_type(const shard::EdgeType& type, Side side) {
  return side == Side::kIn ? type.source : type.target;
}

}  // namespace farhop::store
