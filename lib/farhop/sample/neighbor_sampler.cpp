#include "farhop/sample/neighbor_sampler.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::sample {

namespace {

constexpr std::size_t kTileNodes = 200;
constexpr std::int64_t kMostFewPicks = 16;

// A hop may multiply the batch's size, after which a vector would leave no room for a larger batch.
template <class T>
void grow(Buffer<T>& buffer, std::size_t size) {
  if (size > buffer.capacity()) buffer.reserve(size + size / 4);
  buffer.resize(size);
}

// Nodes of a frontier whose edges are drawn together.
struct Tile {
  std::span<const store::NodeRecord> nodes;
  const std::uint64_t* offsets;  // of their draws among the positions
  EdgePosition* positions;
  std::uint64_t hop_key;
  store::Table::Block edges;

  Random random_for(const store::NodeRecord& node) const { return Random{mix(hop_key + node.key)}; }
};

// A node with fewer edges than Count writes past its own draws, where the next node then writes.
template <std::size_t Count>
void draw_few(Tile tile) {
  for (std::size_t i = 0; i < tile.nodes.size(); ++i) {
    const store::NodeRecord node = tile.nodes[i];
    EdgePosition* out = tile.positions + tile.offsets[i];
    const Row list = tile.edges.at_or_start(node.first_edge);
#pragma GCC unroll 16
    for (const std::uint32_t pick :
         UniformDraw::few_without_replacement<Count>(tile.random_for(node), node.degree)) {
      *out++ = node.first_edge + pick;
      __builtin_prefetch(list + pick * tile.edges.stride, 0, 2);
    }
  }
}

constexpr auto kDrawFew = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array{&draw_few<Index + 1>...};
}(std::make_index_sequence<kMostFewPicks>{});

void draw_many(const Tile& tile, UniformDraw& draw, bool replace) {
  for (std::size_t i = 0; i < tile.nodes.size(); ++i) {
    const store::NodeRecord node = tile.nodes[i];
    const std::span out{tile.positions + tile.offsets[i], tile.positions + tile.offsets[i + 1]};
    if (replace) {
      UniformDraw::with_replacement(tile.random_for(node), node.first_edge, node.degree, out);
    } else {
      draw.without_replacement(tile.random_for(node), node.first_edge, node.degree, out);
    }
  }
}

}  // namespace

void check_fanout(std::span<const std::int64_t> fanout) {
  if (fanout.empty() || fanout.size() > kMostHops) {
    reject("a fanout has 1 to {} hops, and this one has {}.", kMostHops, fanout.size());
  }
  for (const std::int64_t count : fanout) {
    if (count < kEveryEdge || count > kLargestFanout) {
      reject("a fanout of {} is out of range. Use 0 to {}, or -1 for every neighbour.", count,
             with_commas(kLargestFanout));
    }
  }
}

const Batch& NeighborSampler::sample(std::span<const NodeId> seeds, const Options& options,
                                     BatchKey key) {
  batch_.nodes.clear();
  batch_.degrees.clear();
  batch_.offsets.resize(1);
  batch_.offsets[0] = 0;
  batch_.sources.clear();
  batch_.positions.clear();
  batch_.edge_ids.clear();
  batch_.seed_index.assign(seeds.begin(), seeds.end());
  relabeler_.reset();
  relabeler_.relabel(batch_.seed_index, batch_.nodes);
  batch_.node_ends = {batch_.nodes.size()};

  for (std::size_t hop = 0; hop < options.fanout.size(); ++hop) {
    read_frontier(options.fanout[hop], options);
    expand_frontier(options.fanout[hop], options.replace,
                    make_key(options.seed, key.epoch, key.batch, hop));

    batch_.node_ends.push_back(batch_.nodes.size());
  }
  return batch_;
}

void NeighborSampler::read_frontier(std::int64_t fanout, const Options& options) {
  const std::size_t first = batch_.expanded();
  const auto nodes = std::span{batch_.nodes}.subspan(first);
  reuse(frontier_, nodes.size());
  records_.start(graph_.nodes(), nodes).copy_to(std::span{frontier_});

  batch_.degrees.resize(batch_.nodes.size());
  batch_.offsets.resize(batch_.nodes.size() + 1);
  std::uint64_t edges = batch_.offsets[first];
  for (std::size_t i = 0; i < frontier_.size(); ++i) {
    edges += draw_count(frontier_[i].degree, fanout, options.replace);
    batch_.degrees[first + i] = frontier_[i].degree;
    batch_.offsets[first + i + 1] = edges;
  }
  if (edges > options.most_edges) {
    throw TooLarge{
        fmt::format("the sample would hold more than {}", counted(options.most_edges, "edge"))};
  }
}

void NeighborSampler::expand_frontier(std::int64_t fanout, bool replace, std::uint64_t hop_key) {
  const std::uint64_t edges = batch_.offsets.back();
  grow(batch_.positions, edges + kMostFewPicks);
  grow(batch_.sources, edges);
  grow(batch_.edge_ids, edges);
  const auto offsets = std::span{batch_.offsets}.last(frontier_.size() + 1);
  // Edges on this host are prefetched as they are drawn, and followed while still in the cache.
  // With others on other hosts, the whole frontier goes together, in one round trip.
  const std::size_t step = graph_.edges().is_all_here() ? kTileNodes : frontier_.size();
  for (std::size_t first = 0; first < frontier_.size(); first += step) {
    const Tile tile{std::span{frontier_}.subspan(first, std::min(step, frontier_.size() - first)),
                    &offsets[first], batch_.positions.data(), hop_key, graph_.edges().here()};
    if (!replace && fanout > 0 && fanout <= kMostFewPicks) {
      kDrawFew[fanout - 1](tile);
    } else {
      draw_many(tile, draw_, replace && fanout != kEveryEdge);
    }
    follow_edges(offsets[first], offsets[first + tile.nodes.size()]);
  }
  batch_.positions.resize(edges);
}

void NeighborSampler::follow_edges(std::uint64_t begin, std::uint64_t end) {
  entries_.start(graph_.edges(), std::span{batch_.positions}.subspan(begin, end - begin));
  graph_.with_entry_type([&]<class Entry>(Entry) {
    entries_.for_each([sources = batch_.sources.data() + begin,
                       ids = batch_.edge_ids.data() + begin](std::size_t i, Row row) {
      const Entry entry = *reinterpret_cast<const Entry*>(row);
      sources[i] = static_cast<NodeId>(entry.source);
      ids[i] = static_cast<std::int64_t>(entry.id);
    });
  });
  relabeler_.relabel(std::span{batch_.sources}.subspan(begin, end - begin), batch_.nodes);
}

}  // namespace farhop::sample
