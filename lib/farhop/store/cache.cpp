#include "farhop/store/cache.hpp"

#include <algorithm>
#include <numeric>

#include "farhop/store/list_fetch.hpp"

namespace farhop::store {
namespace {

constexpr std::uint64_t kFillBytes = 8 << 20;

std::uint64_t total_row_bytes(const std::vector<const Table*>& tables) {
  std::uint64_t bytes = 0;
  for (const Table* table : tables) bytes += table->row_bytes();
  return bytes;
}

// Of an index over a table of nodes.
std::uint64_t index_words(const Table& nodes) { return divide_up(nodes.end_row(), 32); }

void fill_index(std::span<CacheWord> index, std::span<const NodeId> nodes) {
  for (const NodeId node : nodes) index[node / 32].bits |= 1U << node % 32;
  std::uint32_t before = 0;
  for (CacheWord& word : index)
    word.before = std::exchange(before, before + std::popcount(word.bits));
}

void fill_rows(const Table& table, std::span<const NodeId> nodes, std::byte* out) {
  const std::uint64_t bytes = table.row_bytes();
  const std::uint64_t step = divide_up(kFillBytes, bytes + 1);
  NodeFetch fetch;
  for (std::size_t first = 0; first < nodes.size(); first += step) {
    const auto some = nodes.subspan(first, std::min(step, nodes.size() - first));
    fetch.start(table, some).pack(0, {out + first * bytes, some.size() * bytes});
  }
}

void fill_lists(const Table& table, std::span<const NodeRecord> records, std::byte* out) {
  const std::uint64_t bytes = table.row_bytes();
  ListFetch fetch;
  std::vector<ListFetch::Run> runs;
  for (; !records.empty(); records = records.subspan(runs.size())) {
    runs.clear();
    for (std::uint64_t size = 0; size < kFillBytes && runs.size() < records.size();) {
      runs.push_back({records[runs.size()].first_edge, records[runs.size()].degree});
      size += runs.back().rows * bytes;
    }
    const std::span<const Row> lists = fetch.start(table, runs).addresses();
    for (std::size_t i = 0; i < runs.size(); ++i)
      out = std::copy_n(lists[i], runs[i].rows * bytes, out);
  }
}

bool fills(const rma::Cluster& cluster) { return cluster.rank() == cluster.host().ranks.front(); }

// A host's memory for copies, handed out piece by piece.
class Room {
 public:
  // Collective.
  Room(rma::Cluster& cluster, std::uint64_t bytes)
      : next_{rma::host_only_window(cluster, bytes, fills(cluster))} {}

  std::byte* take(std::uint64_t bytes) {
    return std::exchange(next_, next_ + round_up(bytes, kCacheLine));
  }

 private:
  std::byte* next_;
};

void attach(const Table& table, const std::byte* data, const CacheWord* index) {
  table.use_cache({data, table.row_bytes(), index, table.end_row()});
}

void copy_lists(const Table& table, std::span<const NodeRecord> lists, std::uint64_t edges,
                Room& room) {
  std::byte* data = room.take(edges * table.row_bytes());
  fill_lists(table, lists, data);
  attach(table, data, nullptr);
}

const CacheWord* make_index(const Table& table, std::span<const NodeId> nodes, Room& room) {
  auto* index = reinterpret_cast<CacheWord*>(room.take(index_words(table) * sizeof(CacheWord)));
  // The host's other ranks have no nodes, and must not write.
  if (!nodes.empty()) fill_index({index, index_words(table)}, nodes);
  return index;
}

void copy_rows(const Cache::OfNodes& type, std::span<const NodeId> nodes, std::uint64_t count,
               Room& room) {
  const CacheWord* index = make_index(*type.any, nodes, room);
  for (const Table* table : type.tables) {
    std::byte* data = room.take(count * table->row_bytes());
    fill_rows(*table, nodes, data);
    attach(*table, data, index);
  }
}

// The cached lists' records point at the copies of their edges.
void copy_records(const Graph& graph, std::span<const NodeId> nodes,
                  std::vector<NodeRecord> records, std::uint64_t count, Room& room) {
  EdgePosition copy = graph.edges().end_row();
  for (NodeRecord& record : records) record.first_edge = std::exchange(copy, copy + record.degree);
  std::byte* data = room.take(count * sizeof(NodeRecord));
  std::ranges::copy(bytes_of(records), data);
  attach(graph.nodes(), data, make_index(graph.nodes(), nodes, room));
}

// Collective. Each rank gets the counts that its host's first rank has.
void share_on_host(rma::Cluster& cluster, const std::vector<std::uint64_t*>& counts) {
  std::vector<std::uint64_t> values;
  values.reserve(counts.size());
  for (const std::uint64_t* count : counts) values.push_back(*count);
  const std::span bytes = writable_bytes_of(values);
  const std::string first = cluster.all_gather(
      {reinterpret_cast<const char*>(bytes.data()), bytes.size()})[cluster.host().ranks.front()];
  std::ranges::copy(bytes_of(first), bytes.begin());
  for (std::size_t i = 0; i < counts.size(); ++i) *counts[i] = values[i];
}

}  // namespace

std::uint64_t Cache::OfNodes::row_bytes() const { return total_row_bytes(tables); }

std::uint64_t Cache::OfEdges::list_bytes(std::uint64_t degree) const {
  return sizeof(NodeRecord) + degree * (graph->edges().row_bytes() + total_row_bytes(tables));
}

Cache::Tables::Tables(const Store& store) {
  for (TypeIndex type = 0; type < store.manifest().node_types.size(); ++type) {
    nodes.push_back({&store.ids(type).input_order()});
  }
  for (TypeIndex type = 0; type < store.manifest().edge_types.size(); ++type) {
    edges.push_back({store.lists(type)});
  }
}

void Cache::Tables::add(const Tensor& tensor) {
  const bool of_nodes = tensor.domain == shard::Domain::kNodes;
  (of_nodes ? nodes[tensor.type].tables : edges[tensor.type].tables).push_back(tensor.table.get());
}

std::uint64_t Cache::Tables::fixed_bytes() const {
  std::uint64_t bytes = 0;
  const auto add = [&](const Table& indexed, std::size_t pieces) {
    bytes += index_words(indexed) * sizeof(CacheWord) + pieces * kCacheLine;
  };
  for (const OfNodes& type : nodes) add(*type.any, type.tables.size() + 1);
  for (const OfEdges& type : edges) {
    if (type.graph != nullptr) add(type.graph->nodes(), type.tables.size() + 3);
  }
  return bytes;
}

Cache::Cache(rma::Cluster& cluster, const Tables& tables, Choice choice)
    : cluster_{cluster}, lists_(tables.edges.size()) {
  choice.rows.resize(tables.nodes.size());
  choice.lists.resize(tables.edges.size());
  std::vector<std::uint64_t> rows(choice.rows.size());
  std::vector<std::uint64_t*> counts(rows.size());
  for (TypeIndex type = 0; type < rows.size(); ++type) {
    rows[type] = choice.rows[type].size();
    counts[type] = &rows[type];
  }
  cluster.agree([&] {
    for (TypeIndex type = 0; type < lists_.size(); ++type) {
      auto& [count, edges, originals] = lists_[type];
      counts.insert(counts.end(), {&count, &edges});
      originals.resize(count = choice.lists[type].size());
      if (count == 0) continue;
      fill_rows(tables.edges[type].graph->nodes(), choice.lists[type],
                writable_bytes_of(originals).data());
      for (const NodeRecord& record : originals) edges += record.degree;
    }
  });
  share_on_host(cluster, counts);

  for (TypeIndex type = 0; type < rows.size(); ++type) {
    bytes_ += rows[type] * tables.nodes[type].row_bytes();
  }
  for (TypeIndex type = 0; type < lists_.size(); ++type) {
    if (lists_[type].count == 0) continue;
    bytes_ += tables.edges[type].list_bytes(lists_[type].edges) +
              (lists_[type].count - 1) * sizeof(NodeRecord);
  }
  if (bytes_ > 0) bytes_ += tables.fixed_bytes();
  Room room{cluster, bytes_};

  cluster.agree([&] {
    for (TypeIndex type = 0; type < rows.size(); ++type) {
      if (rows[type] * tables.nodes[type].row_bytes() == 0) continue;
      copy_rows(tables.nodes[type], choice.rows[type], rows[type], room);
    }
    for (TypeIndex type = 0; type < lists_.size(); ++type) {
      const auto& [count, edges, originals] = lists_[type];
      if (count == 0) continue;
      const Graph& graph = *tables.edges[type].graph;
      for (const Table* table : tables.edges[type].tables) {
        copy_lists(*table, originals, edges, room);
      }
      copy_lists(graph.edges(), originals, edges, room);
      copy_records(graph, choice.lists[type], originals, count, room);
    }
  });
}

void Cache::add_edge_tables(const std::vector<TableList>& by_type) const {
  std::uint64_t bytes = 0;
  for (TypeIndex type = 0; type < lists_.size(); ++type) {
    bytes +=
        lists_[type].edges * total_row_bytes(by_type[type]) + by_type[type].size() * kCacheLine;
  }
  Room room{cluster_, bytes};
  cluster_.agree([&] {
    for (TypeIndex type = 0; type < lists_.size(); ++type) {
      for (const Table* table : by_type[type]) {
        copy_lists(*table, lists_[type].originals, lists_[type].edges, room);
      }
    }
  });
}

}  // namespace farhop::store
