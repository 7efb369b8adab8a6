#include "farhop/store/sorted_lists.hpp"

#include <algorithm>
#include <tuple>

namespace farhop::store {
namespace {

using Key = SortedLists::Key;

constexpr std::size_t kBlockEdges = 1 << 16;

template <class Entry>
void find_keys(const Graph& graph, std::size_t part, const SortedLists::Rule& rule,
               std::span<Key> keys) {
  const std::span entries = graph.edges().part<const Entry>(part);
  const Table* in_positions = graph.in_positions();
  std::vector<NodeId> neighbors;
  std::vector<std::int64_t> ids;
  std::vector<EdgePosition> rows;
  for (std::size_t first = 0; first < entries.size(); first += kBlockEdges) {
    neighbors.clear();
    ids.clear();
    rows.clear();
    for (std::size_t i = first; i < std::min(first + kBlockEdges, entries.size()); ++i) {
      neighbors.push_back(static_cast<NodeId>(entries[i].source));
      ids.push_back(static_cast<std::int64_t>(entries[i].id));
      rows.push_back(in_positions != nullptr ? in_positions->part<const EdgePosition>(part)[i]
                                             : graph.edges().parts()[part].first + i);
    }
    rule.keys_of({neighbors, ids, rows}, keys.subspan(first, rows.size()));
  }
}

template <class Entry>
void sort_lists(const Graph& graph, std::size_t part, const SortedLists::Rule& rule,
                std::span<Key> keys, std::span<std::uint32_t> places) {
  const std::span entries = graph.edges().part<const Entry>(part);
  std::vector<std::tuple<Key, std::uint64_t, std::uint32_t>> list;
  std::size_t first = 0;
  for (const NodeRecord& node : graph.nodes().part<const NodeRecord>(part)) {
    list.resize(node.degree);
    for (std::uint32_t i = 0; i < node.degree; ++i) {
      const std::uint64_t id = entries[first + i].id;
      list[i] = {keys[first + i], rule.low_ids_last ? ~id : id, i};
    }
    std::ranges::sort(list);
    for (std::uint32_t i = 0; i < node.degree; ++i) {
      std::tie(keys[first + i], std::ignore, places[first + i]) = list[i];
    }
    if (rule.finish) rule.finish(keys.subspan(first, node.degree));
    first += node.degree;
  }
}

}  // namespace

SortedLists::SortedLists(const Shards& shards, const Graph& graph, const Rule& rule)
    : keys_{shards.cluster(), graph.edges().parts(), sizeof(Key)},
      places_{shards.cluster(), graph.edges().parts(), sizeof(std::uint32_t)} {
  shards.for_own_parts([&](std::size_t part) {
    graph.with_entry_type([&]<class Entry>(Entry) {
      find_keys<Entry>(graph, part, rule, keys_.part<Key>(part));
      sort_lists<Entry>(graph, part, rule, keys_.part<Key>(part),
                        places_.part<std::uint32_t>(part));
    });
  });
}

}  // namespace farhop::store
