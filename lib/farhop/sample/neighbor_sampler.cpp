#include "farhop/sample/neighbor_sampler.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::sample {

namespace {

constexpr std::int64_t kMostFewPicks = 16;

// A hop may multiply the batch's size, after which a vector would leave no room for a larger batch.
template <class T>
void grow(Buffer<T>& buffer, std::size_t size) {
  if (size > buffer.capacity()) buffer.reserve(size + size / 4);
  buffer.resize(size);
}

// The nodes that a hop expands, and where their draws go.
struct Frontier {
  std::span<const store::NodeRecord> nodes;
  const std::uint64_t* offsets;  // of their draws among the positions
  EdgePosition* positions;
  std::uint64_t hop_key;

  Random random_for(const store::NodeRecord& node) const { return Random{mix(hop_key + node.key)}; }
};

// A node with fewer edges than Count writes past its own draws, where the next node then writes.
template <std::size_t Count>
void draw_few(Frontier frontier) {
  for (std::size_t i = 0; i < frontier.nodes.size(); ++i) {
    const store::NodeRecord node = frontier.nodes[i];
    EdgePosition* out = frontier.positions + frontier.offsets[i];
#pragma GCC unroll 16
    for (const std::uint32_t pick :
         UniformDraw::few_without_replacement<Count>(frontier.random_for(node), node.degree)) {
      *out++ = node.first_edge + pick;
    }
  }
}

constexpr auto kDrawFew = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array{&draw_few<Index + 1>...};
}(std::make_index_sequence<kMostFewPicks>{});

void draw_many(const Frontier& frontier, UniformDraw& draw, bool replace) {
  for (std::size_t i = 0; i < frontier.nodes.size(); ++i) {
    const store::NodeRecord node = frontier.nodes[i];
    const std::span out{frontier.positions + frontier.offsets[i],
                        frontier.positions + frontier.offsets[i + 1]};
    if (replace) {
      UniformDraw::with_replacement(frontier.random_for(node), node.first_edge, node.degree, out);
    } else {
      draw.without_replacement(frontier.random_for(node), node.first_edge, node.degree, out);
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
    draw_positions(options.fanout[hop], options.replace,
                   make_key(options.seed, key.epoch, key.batch, hop));

    follow_edges();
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

void NeighborSampler::draw_positions(std::int64_t fanout, bool replace, std::uint64_t hop_key) {
  grow(batch_.positions, batch_.offsets.back() + kMostFewPicks);
  const Frontier frontier{frontier_, std::span{batch_.offsets}.last(frontier_.size() + 1).data(),
                          batch_.positions.data(), hop_key};
  if (!replace && fanout > 0 && fanout <= kMostFewPicks) {
    kDrawFew[fanout - 1](frontier);
  } else {
    draw_many(frontier, draw_, replace && fanout != kEveryEdge);
  }
  batch_.positions.resize(batch_.offsets.back());
}

void NeighborSampler::follow_edges() {
  const std::size_t first = batch_.sources.size();
  const std::size_t count = batch_.positions.size() - first;
  entries_.start(graph_.edges(), std::span{batch_.positions}.last(count));
  grow(batch_.sources, first + count);
  grow(batch_.edge_ids, first + count);
  relabeler_.reserve(batch_.nodes, count);
  const std::span sources = std::span{batch_.sources}.last(count);
  // Relabelling one block while the next ones' loads are in flight keeps memory and core both busy.
  graph_.with_entry_type([&]<class Entry>(Entry) {
    const auto read = [sources, ids = batch_.edge_ids.data() + first,
                       prefetch = relabeler_.prefetcher()](std::size_t i, Row row) {
      const Entry entry = *reinterpret_cast<const Entry*>(row);
      sources[i] = static_cast<NodeId>(entry.source);
      ids[i] = static_cast<std::int64_t>(entry.id);
      prefetch(static_cast<NodeId>(entry.source));
    };
    std::size_t done = 0;
    for (std::size_t begin = 0; begin < count; begin += Relabeler::kBlock) {
      entries_.for_each(begin, std::min(begin + Relabeler::kBlock, count), read);
      relabeler_.relabel(sources.subspan(done, begin - done), batch_.nodes);
      done = begin;
    }
    relabeler_.relabel(sources.subspan(done), batch_.nodes);
  });
}

}  // namespace farhop::sample
