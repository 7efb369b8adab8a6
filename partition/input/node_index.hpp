#pragma once

#include "farhop/io/field.hpp"
#include "partition/input/node_ids.hpp"

namespace farhop::partition {

// Finds nodes by their ids, as a table spells them.
class NodeIndex {
 public:
  explicit NodeIndex(const NodeIds& nodes) : nodes_{nodes} {
    for (const std::string& text : nodes.texts) texts_.intern(std::string_view{text});
    for (const std::int64_t id : nodes.integers) integers_.intern(id);
  }

  NodeId find(std::int64_t id) {
    if (nodes_.kind == shard::IdKind::kText) return texts_.find(std::to_string(id));
    if (nodes_.kind == shard::IdKind::kInteger) return integers_.find(id);
    const std::uint64_t place = static_cast<std::uint64_t>(id) - nodes_.first;
    return place < nodes_.count ? static_cast<NodeId>(place) : kNoNode;
  }
  NodeId find(const std::string& id) {
    if (nodes_.kind == shard::IdKind::kText) return texts_.find(id);
    const auto whole = io::parse_whole_id(id);
    return whole ? find(*whole) : kNoNode;
  }

 private:
  const NodeIds& nodes_;
  Interner<std::string_view> texts_;
  Interner<std::int64_t> integers_;
};

}  // namespace farhop::partition
