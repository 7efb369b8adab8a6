#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <variant>
#include <vector>

namespace farhop {

// A node's number inside the shards, where each part is a range. Users never see it.
using NodeId = std::uint32_t;
inline constexpr NodeId kNoNode = std::numeric_limits<NodeId>::max();
inline constexpr std::uint64_t kMaxNodes = kNoNode - 1;

// An edge's place in the shards, where each node's in-edges are a range.
using EdgePosition = std::uint64_t;

// Nodes by the user's own ids. A graph's ids are all integers or all text.
using IntegerIds = std::vector<std::int64_t>;
using TextIds = std::vector<std::string>;
using UserIds = std::variant<IntegerIds, TextIds>;

inline std::size_t id_count(const UserIds& ids) {
  return std::visit([](const auto& list) { return list.size(); }, ids);
}

}  // namespace farhop
