#include "farhop/store/cache.hpp"

#include <algorithm>
#include <numeric>

#include "farhop/store/list_fetch.hpp"

namespace farhop::store {
namespace {

constexpr std::uint64_t kFillBytes = 8 << 20;

struct Counts {
  std::uint64_t rows, lists, edges;
};

std::uint64_t total_row_bytes(const std::vector<const Table*>& tables) {
  std::uint64_t bytes = 0;
  for (const Table* table : tables) bytes += table->row_bytes();
  return bytes;
}

std::uint64_t index_words(const Graph& graph) { return divide_up(graph.node_count(), 32); }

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
    const std::span<const Row> lists = fetch.get(table, runs);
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

}  // namespace

std::uint64_t Cache::Tables::fixed_bytes() const {
  const std::uint64_t padding = (of_nodes.size() + of_edges.size() + 4) * kCacheLine;
  return 2 * index_words(graph) * sizeof(CacheWord) + padding;
}

std::uint64_t Cache::Tables::row_bytes() const { return total_row_bytes(of_nodes); }

std::uint64_t Cache::Tables::list_bytes(std::uint64_t degree) const {
  return sizeof(NodeRecord) + degree * (graph.edges().row_bytes() + total_row_bytes(of_edges));
}

Cache::Cache(rma::Cluster& cluster, const Tables& tables, const Choice& choice)
    : cluster_{cluster}, lists_(choice.lists.size()) {
  const Graph& graph = tables.graph;
  cluster.agree([&] { fill_rows(graph.nodes(), choice.lists, writable_bytes_of(lists_).data()); });
  Counts counts{choice.rows.size(), lists_.size(), 0};
  for (const NodeRecord& record : lists_) counts.edges += record.degree;
  counts = cluster.all_gather_values(counts)[cluster.host().ranks.front()];
  edges_ = counts.edges;
  const bool empty = counts.rows + counts.lists == 0;
  if (!empty) {
    bytes_ = tables.fixed_bytes() + counts.rows * tables.row_bytes() +
             (counts.lists - counts.edges) * tables.list_bytes(0) +
             counts.edges * tables.list_bytes(1);
  }
  Room room{cluster, bytes_};

  cluster.agree([&] {
    if (empty) return;
    const auto make_index = [&](std::span<const NodeId> nodes) {
      auto* index = reinterpret_cast<CacheWord*>(room.take(index_words(graph) * sizeof(CacheWord)));
      if (fills(cluster)) fill_index({index, index_words(graph)}, nodes);
      return index;
    };
    const CacheWord* row_index = make_index(choice.rows);
    for (const Table* table : tables.of_nodes) {
      std::byte* data = room.take(counts.rows * table->row_bytes());
      fill_rows(*table, choice.rows, data);
      attach(*table, data, row_index);
    }
    for (const Table* table : tables.of_edges) copy_lists(*table, lists_, edges_, room);
    copy_lists(graph.edges(), lists_, edges_, room);

    std::vector<NodeRecord> records = lists_;
    EdgePosition copy = graph.edges().end_row();
    for (NodeRecord& record : records)
      record.first_edge = std::exchange(copy, copy + record.degree);
    std::byte* data = room.take(counts.lists * sizeof(NodeRecord));
    std::ranges::copy(bytes_of(records), data);
    attach(graph.nodes(), data, make_index(choice.lists));
  });
}

void Cache::add_edge_tables(const std::vector<const Table*>& tables) const {
  Room room{cluster_, edges_ * total_row_bytes(tables) + tables.size() * kCacheLine};
  cluster_.agree([&] {
    for (const Table* table : tables) copy_lists(*table, lists_, edges_, room);
  });
}

}  // namespace farhop::store
