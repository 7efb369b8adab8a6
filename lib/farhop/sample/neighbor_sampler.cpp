#include "farhop/sample/neighbor_sampler.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::sample {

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
    const std::uint64_t first_edge = batch_.offsets.back();
    read_frontier(options.fanout[hop], options);
    draw_positions(options.fanout[hop], options.replace,
                   make_key(options.seed, key.epoch, key.batch, hop));
    follow_edges(first_edge);
    relabeler_.relabel(std::span{batch_.sources}.subspan(first_edge), batch_.nodes);
    batch_.node_ends.push_back(batch_.nodes.size());
  }
  return batch_;
}

void NeighborSampler::read_frontier(std::int64_t fanout, const Options& options) {
  const std::size_t first = batch_.expanded();
  const auto nodes = std::span{batch_.nodes}.subspan(first);
  frontier_.resize(nodes.size());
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
  batch_.positions.resize(batch_.offsets.back());
  const auto offsets = std::span{batch_.offsets}.last(frontier_.size() + 1);
  for (std::size_t i = 0; i < frontier_.size(); ++i) {
    const store::NodeRecord node = frontier_[i];
    const Random random{mix(hop_key + node.key)};
    const std::span out{batch_.positions.data() + offsets[i], offsets[i + 1] - offsets[i]};
    if (replace && fanout != kEveryEdge) {
      UniformDraw::with_replacement(random, node.first_edge, node.degree, out);
    } else {
      draw_.without_replacement(random, node.first_edge, node.degree, out);
    }
  }
}

void NeighborSampler::follow_edges(std::uint64_t first_edge) {
  entries_.start(graph_.edges(), std::span{batch_.positions}.subspan(first_edge));
  batch_.sources.resize(batch_.positions.size());
  batch_.edge_ids.resize(batch_.positions.size());
  graph_.with_entry_type([&]<class Entry>(Entry) {
    entries_.for_each([sources = batch_.sources.data() + first_edge,
                       ids = batch_.edge_ids.data() + first_edge](std::size_t i, Row row) {
      const Entry entry = *reinterpret_cast<const Entry*>(row);
      sources[i] = static_cast<NodeId>(entry.source);
      ids[i] = static_cast<std::int64_t>(entry.id);
    });
  });
}

}  // namespace farhop::sample
