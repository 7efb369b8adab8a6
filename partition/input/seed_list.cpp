#include "partition/input/seed_list.hpp"

#include <algorithm>
#include <numeric>

#include "farhop/io/node_list.hpp"

namespace farhop::partition {
namespace {

// The first of `nodes` whose key is `id`, where they ascend by key.
template <class Nodes, class Id, class Key>
NodeId find_sorted(const Nodes& nodes, const Id& id, Key key) {
  const auto found = std::ranges::lower_bound(nodes, id, {}, key);
  return found != nodes.end() && key(*found) == id ? *found : kNoNode;
}

}  // namespace

std::vector<bool> read_seeds(const io::Path& path, const NodeIds& ids) {
  const bool text = ids.kind == shard::IdKind::kText;
  const auto text_of = [&](NodeId node) -> std::string_view { return ids.texts[node]; };
  const auto integer_of = [&](NodeId node) { return ids.integer(node); };
  Buffer<NodeId> by_id(ids.count);
  std::iota(by_id.begin(), by_id.end(), 0);
  if (text) {
    std::ranges::sort(by_id, {}, text_of);
  } else if (!std::ranges::is_sorted(by_id, {}, integer_of)) {
    std::ranges::sort(by_id, {}, integer_of);
  }
  const io::NodeDirectory directory{
      .nodes = ids.count,
      .text_ids = text,
      .find =
          [&](const UserIds& wanted, std::span<NodeId> out) {
            for (std::size_t i = 0; i < out.size(); ++i) {
              out[i] =
                  text ? find_sorted(by_id, std::string_view{std::get<TextIds>(wanted)[i]}, text_of)
                       : find_sorted(by_id, std::get<IntegerIds>(wanted)[i], integer_of);
            }
          },
      .at_rows = [](std::span<const NodeId> rows,
                    std::span<NodeId> out) { std::ranges::copy(rows, out.begin()); }};
  std::vector<bool> seeds(ids.count);
  io::read_node_list(path, directory, [&](std::span<const NodeId> nodes) {
    for (const NodeId node : nodes) seeds[node] = true;
  });
  return seeds;
}

}  // namespace farhop::partition
