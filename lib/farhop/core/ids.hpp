#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <variant>
#include <vector>

namespace farhop {

// A type's place among the graph's node types, or among its edge types.
using TypeIndex = std::uint32_t;
// That of an untyped graph's nodes, and of its edges.
inline constexpr TypeIndex kOnlyType = 0;

// A node's number within its type in the shards, where each part is a range. Users never see it.
using NodeId = std::uint32_t;
inline constexpr NodeId kNoNode = std::numeric_limits<NodeId>::max();
inline constexpr std::uint64_t kMaxNodes = kNoNode - 1;

// An edge's place within its type in the shards, where each node's in-edges are a range.
using EdgePosition = std::uint64_t;

// Nodes by the user's own ids. A node type's ids are all integers or all text.
using IntegerIds = std::vector<std::int64_t>;
using TextIds = std::vector<std::string>;
using UserIds = std::variant<IntegerIds, TextIds>;

inline std::size_t id_count(const UserIds& ids) {
  return std::visit([](const auto& list) { return list.size(); }, ids);
}

}  // namespace farhop
