#include "farhop/sample/neighbor_sampler.hpp"

#include "farhop/core/fail.hpp"

namespace farhop::sample {
namespace {

using store::Side;

// These keep their random numbers apart from those of the in-edges' hops.
constexpr std::uint64_t kOutEdgeStream = 1 << 16;
constexpr std::uint64_t kNegativeStream = 2 << 16;

}  // namespace

NeighborSampler::NeighborSampler(const Source& source)
    : source_{source},
      picker_{source},
      relabeler_{source.store().graph().node_count()},
      forest_{source.store().graph().node_count()},
      link_ends_{source},
      induced_{source} {}

const Batch& NeighborSampler::sample(const Query& seeds, const Options& options, BatchKey key) {
  start(seeds, options, key);
  for (std::size_t hop = 0; hop < options.fanout.size(); ++hop) {
    for (const Side side : sides_of(options.direction)) {
      const std::uint64_t stream = side == Side::kIn ? hop : hop + kOutEdgeStream;
      expand(hop, side, options, make_key(options.seed, key.epoch, key.batch, stream));
    }
    batch_.node_ends.push_back(batch_.nodes.size());
    batch_.edge_ends.push_back(batch_.sources.size());
  }
  if (options.subgraph == Subgraph::kInduced) {
    induced_.fill(batch_, relabeler_, excluded_, options);
  } else if (options.subgraph == Subgraph::kBidirectional) {
    make_bidirectional(batch_);
  } else if (options.direction == Direction::kBoth) {
    drop_second_draws(batch_);
  }
  return batch_;
}

void NeighborSampler::start(const Query& seeds, const Options& options, BatchKey key) {
  batch_.clear();
  std::span<const NodeId> roots = seeds.nodes;
  if (!seeds.targets.empty()) {
    roots = link_ends_.of(seeds, options,
                          make_key(options.seed, key.epoch, key.batch, kNegativeStream));
    batch_.given_links = seeds.targets.size();
    if (!options.has_triplets()) {
      batch_.link_labels.assign(seeds.labels.begin(), seeds.labels.end());
      batch_.link_labels.resize(batch_.given_links, 1);
      batch_.link_labels.resize(roots.size() / 2, 0);
    }
  }
  excluded_.set(seeds, options.exclude);
  if (!options.time.empty()) find_seed_times(seeds, roots, options);
  if (options.is_disjoint()) {
    forest_.plant(roots, batch_);
  } else {
    batch_.seed_index.assign(roots.begin(), roots.end());
    relabeler_.reset();
    relabeler_.relabel(batch_.seed_index, batch_.nodes);
  }
  batch_.node_ends = {batch_.nodes.size()};
}

void NeighborSampler::find_seed_times(const Query& seeds, std::span<const NodeId> roots,
                                      const Options& options) {
  const store::Tensor& times = *source_.times();
  const bool strictly = options.strictly_before;
  if (options.before) {
    return seed_times_.assign(1, time_key(times.row.dtype, *options.before, strictly));
  }
  seed_times_.resize(roots.size());
  if (!seeds.times.empty()) {
    // Both ends of a link have its time, and so do its negatives.
    for (std::size_t i = 0; i < roots.size(); ++i) {
      seed_times_[i] = seeds.times[i % seeds.times.size()];
    }
  } else if (times.domain == shard::Domain::kNodes) {
    read_time_keys(times, roots, strictly, seed_times_);
  } else if (!roots.empty()) {
    reject("the times in {} are of edges, so the seeds need a time, or one each", times.name);
  }
}

void NeighborSampler::expand(std::size_t hop, Side side, const Options& options,
                             std::uint64_t hop_key) {
  const std::size_t first = hop == 0 ? 0 : batch_.node_ends[hop - 1];
  read_frontier(first, batch_.node_ends[hop], side, options);
  picker_.pick(frontier_, {side, options.fanout[hop], hop_key, frontier_times_}, options,
               batch_.offsets, batch_.positions);

  const Expansion expansion{side, first, batch_.sources.size(),
                            std::span{batch_.offsets}.last(frontier_.size())};
  // Where nodes aren't copied, the links' ends are all expanded in the first hop.
  const bool disjoint = options.is_disjoint();
  const bool excludes = !excluded_.empty() && (disjoint || hop == 0);
  follow_edges(expansion, !disjoint && !excludes);
  if (excludes) drop_excluded(expansion);
  if (disjoint) {
    relabel_by_tree(expansion);
  } else if (excludes) {
    relabeler_.relabel(std::span{batch_.sources}.subspan(expansion.first_edge), batch_.nodes);
  }
  if (options.direction != Direction::kIn) list_targets(expansion);
}

void NeighborSampler::read_frontier(std::size_t first, std::size_t end, Side side,
                                    const Options& options) {
  reuse(frontier_, end - first);
  records_.start(source_.lists(side).graph->nodes(), {batch_.nodes.data() + first, end - first})
      .copy_to(std::span{frontier_});
  batch_.degrees.resize(end);
  std::ranges::transform(frontier_, batch_.degrees.begin() + first, &store::NodeRecord::degree);
  // Each tree draws anew for its copy of a node.
  for (std::size_t i = 0; options.is_disjoint() && i < frontier_.size(); ++i) {
    const std::uint64_t tree = batch_.trees[first + i];
    frontier_[i].key = static_cast<std::uint32_t>(mix(tree << 32 | frontier_[i].key));
  }
  reuse(frontier_times_, options.time.empty() ? 0 : frontier_.size());
  for (std::size_t i = 0; i < frontier_times_.size(); ++i) {
    frontier_times_[i] = seed_times_[options.before ? 0 : batch_.trees[first + i]];
  }
}

void NeighborSampler::follow_edges(const Expansion& expansion, bool relabel) {
  const store::Graph& graph = *source_.lists(expansion.side).graph;
  const std::size_t first = expansion.first_edge;
  const std::size_t count = batch_.positions.size() - first;
  const std::span positions = std::span{batch_.positions}.last(count);
  entries_.start(graph.edges(), positions);
  if (graph.in_positions() != nullptr) {
    out_positions_.assign(positions.begin(), positions.end());
    in_positions_.start(*graph.in_positions(), out_positions_);
  }
  grow(batch_.sources, first + count);
  grow(batch_.edge_ids, first + count);
  if (relabel) relabeler_.reserve(batch_.nodes, count);
  const std::span sources = std::span{batch_.sources}.last(count);
  graph.with_entry_type([&]<class Entry>(Entry) {
    const auto read = [sources, ids = batch_.edge_ids.data() + first](std::size_t i, Row row) {
      const Entry entry = *reinterpret_cast<const Entry*>(row);
      ids[i] = static_cast<std::int64_t>(entry.id);
      return sources[i] = static_cast<NodeId>(entry.source);
    };
    if (!relabel) return entries_.for_each(read);
    // Relabelling one block while the next ones' loads are in flight keeps memory and core busy.
    const auto read_ahead = [read, prefetch = relabeler_.prefetcher()](std::size_t i, Row row) {
      prefetch(read(i, row));
    };
    std::size_t done = 0;
    for (std::size_t begin = 0; begin < count; begin += Relabeler::kBlock) {
      entries_.for_each(begin, std::min(begin + Relabeler::kBlock, count), read_ahead);
      relabeler_.relabel(sources.subspan(done, begin - done), batch_.nodes);
      done = begin;
    }
    relabeler_.relabel(sources.subspan(done), batch_.nodes);
  });
  if (graph.in_positions() != nullptr) in_positions_.copy_to(positions);
}

void NeighborSampler::drop_excluded(const Expansion& expansion) {
  std::size_t edge = expansion.first_edge;
  std::size_t kept = edge;
  for (std::size_t i = 0; i < expansion.ends.size(); ++i) {
    const auto pairs = excluded_.of(batch_.nodes[expansion.first_node + i], expansion.side);
    for (; edge < expansion.ends[i]; ++edge) {
      if (has_neighbor(pairs, batch_.sources[edge])) continue;
      batch_.sources[kept] = batch_.sources[edge];
      batch_.edge_ids[kept] = batch_.edge_ids[edge];
      batch_.positions[kept++] = batch_.positions[edge];
    }
    expansion.ends[i] = kept;
  }
  batch_.sources.resize(kept);
  batch_.edge_ids.resize(kept);
  batch_.positions.resize(kept);
}

void NeighborSampler::relabel_by_tree(const Expansion& expansion) {
  tree_runs_.clear();
  std::size_t first = expansion.first_edge;
  for (std::size_t i = 0; i < expansion.ends.size(); first = expansion.ends[i++]) {
    const std::uint32_t tree = batch_.trees[expansion.first_node + i];
    if (tree_runs_.empty() || tree_runs_.back().tree != tree) tree_runs_.push_back({tree, first});
    tree_runs_.back().end = expansion.ends[i];
  }
  // With both directions a tree has two runs. Taking them together keeps that from doubling.
  std::ranges::stable_sort(tree_runs_, {}, &TreeRun::tree);
  for (const TreeRun& run : tree_runs_) {
    forest_.relabel(run.tree, {batch_.sources.data() + run.first, run.end - run.first}, batch_);
  }
}

void NeighborSampler::list_targets(const Expansion& expansion) {
  Buffer<LocalId>& targets = batch_.listed_targets;
  grow(targets, batch_.sources.size());
  std::size_t edge = expansion.first_edge;
  for (std::size_t i = 0; i < expansion.ends.size(); ++i) {
    for (; edge < expansion.ends[i]; ++edge) {
      targets[edge] = static_cast<LocalId>(expansion.first_node + i);
      if (expansion.side == Side::kOut) std::swap(targets[edge], batch_.sources[edge]);
    }
  }
}

}  // namespace farhop::sample
