#include "partition/input/edge_list.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "farhop/core/parallel.hpp"
#include "farhop/core/random.hpp"
#include "partition/look_ahead.hpp"
#include "partition/piles.hpp"

namespace farhop::partition {
namespace {

constexpr int kMostOpenBlocks = 4;

std::uint64_t hash_of(Edge edge) { return make_key(std::bit_cast<std::uint64_t>(edge)); }
Edge reverse_of(Edge edge) { return {edge.target, edge.source}; }

class EdgeSet {
 public:
  void insert(Edge edge) {
    if (2 * size_ >= slots_.size()) {
      for (const Edge old : std::exchange(slots_, std::vector(4 * slots_.size(), kEmpty))) {
        if (old.source != kNoNode) slots_[slot_of(old)] = old;
      }
    }
    size_ += std::exchange(slots_[slot_of(edge)], edge).source == kNoNode ? 1 : 0;
  }
  bool contains(Edge edge) const { return slots_[slot_of(edge)].source != kNoNode; }

 private:
  static constexpr Edge kEmpty{kNoNode, kNoNode};

  std::size_t slot_of(Edge edge) const {
    for (std::size_t at = hash_of(edge);; ++at) {
      const auto [source, target] = slots_[at &= slots_.size() - 1];
      if (source == kNoNode || (source == edge.source && target == edge.target)) return at;
    }
  }

  std::vector<Edge> slots_ = std::vector(1 << 15, kEmpty);
  std::size_t size_ = 0;
};

// Counts in a byte for each node, which a cache may hold, and carries into the wide counts.
class EndCounter {
 public:
  explicit EndCounter(std::span<std::uint64_t> counts) : counts_{counts}, low_(counts.size(), 0) {}

  void count(std::span<const Edge> edges, NodeId Edge::* end) {
    const std::span low{low_};
    for (std::size_t i = 0; i < edges.size(); ++i) {
      look_ahead(low, edges, i, end);
      const NodeId node = edges[i].*end;
      if (++low[node] == 0) counts_[node] += 256;
    }
  }
  void finish() { std::ranges::transform(counts_, low_, counts_.begin(), std::plus{}); }

 private:
  std::span<std::uint64_t> counts_;
  Buffer<std::uint8_t> low_;
};

}  // namespace

EdgeList::EdgeList(std::shared_ptr<Scratch> scratch, int threads)
    : spool_{std::make_unique<Spool>(std::move(scratch))},
      threads_{threads},
      open_(std::min(threads, kMostOpenBlocks) * kBlockEdges) {}

void EdgeList::close_blocks() {
  const std::size_t count = open_.size() / kBlockEdges;
  const std::size_t first = closed_.size();
  closed_.resize(first + count);
  // With the readers' number of threads, since OpenMP ends those that a team leaves out.
  parallel_for(count, threads_, [&](std::size_t i) {
    closed_[first + i] = spool_->keep<Edge>(std::span{open_}.subspan(i * kBlockEdges, kBlockEdges));
  });
  open_size_ = 0;
}

void EdgeList::for_each_block(int threads,
                              const std::function<void(const EdgeBlock&)>& visit) const {
  const std::size_t originals = input_blocks();
  parallel_for(originals + reverses_.size(), threads, [&](std::size_t index) {
    Buffer<Edge> edges;
    Buffer<std::uint32_t> places;
    const std::uint64_t first_id = index % originals * kBlockEdges;
    if (index < closed_.size()) return visit({spool_->read(closed_[index], edges), first_id});
    if (index < originals) {
      const std::size_t size = std::min(kBlockEdges, input_size() - first_id);
      return visit({std::span{open_}.subspan(start_of_open(index), size), first_id});
    }
    const Reverses& kept = reverses_[index - originals];
    visit({spool_->read(kept.edges, edges), first_id, spool_->read(kept.places, places)});
  });
}

void EdgeList::discard(const EdgeBlock& block) {
  const std::size_t index = block.first_id / kBlockEdges;
  if (!block.places.empty()) {
    spool_->discard(reverses_[index].edges);
    spool_->discard(reverses_[index].places);
  } else if (!block.edges.empty() && index < closed_.size()) {
    spool_->discard(closed_[index]);
  }
}

void EdgeList::renumber(std::span<const NodeId> numbers) {
  for_each_block(1, [&](const EdgeBlock& block) {
    Buffer<Edge> edges(block.edges.size());
    std::ranges::transform(block.edges, edges.begin(), [&](Edge edge) {
      return Edge{numbers[edge.source], numbers[edge.target]};
    });
    const std::size_t index = block.first_id / kBlockEdges;
    if (index < closed_.size()) return spool_->replace<Edge>(closed_[index], edges);
    std::ranges::copy(edges, &open_[start_of_open(index)]);
  });
}

// An edge and its reverse meet on one pile. The ids of those left alone go back to their blocks.
void EdgeList::add_missing_reverses(int threads) {
  struct Numbered {
    Edge edge;
    std::uint64_t id;
  };
  const std::size_t blocks = input_blocks();
  Piles<std::uint32_t> unpaired{scratch(), blocks, threads};
  {
    Piles<Numbered> pairs{scratch(), blocks, threads};
    for_each_block(threads, [&](const EdgeBlock& block) {
      auto& dealer = pairs.dealer();
      for (std::size_t i = 0; i < block.edges.size(); ++i) {
        const Edge edge = block.edges[i];
        const std::uint64_t hash = hash_of(edge) + hash_of(reverse_of(edge));
        dealer.deal(scale_to(hash, blocks), {edge, block.id(i)});
      }
    });
    parallel_for(blocks, threads, [&](std::size_t pile) {
      auto& dealer = unpaired.dealer();
      EdgeSet given;
      pairs.for_each(pile, [&](const Numbered& record) { given.insert(record.edge); });
      pairs.for_each(pile, [&](const Numbered& record) {
        if (given.contains(reverse_of(record.edge))) return;
        dealer.deal(record.id / kBlockEdges, record.id % kBlockEdges);
      });
    });
  }
  add_reverses(threads, [&](std::size_t block, std::vector<bool>& chosen) {
    unpaired.for_each(block, [&](std::uint32_t place) { chosen[place] = true; });
  });
}

void EdgeList::add_all_reverses(int threads) {
  add_reverses(threads, [](std::size_t, std::vector<bool>& chosen) { chosen.flip(); });
}

void EdgeList::add_reverses(int threads,
                            const std::function<void(std::size_t, std::vector<bool>&)>& choose) {
  std::vector<Reverses> reverses(input_blocks());
  for_each_block(threads, [&](const EdgeBlock& block) {
    const std::size_t index = block.first_id / kBlockEdges;
    std::vector<bool> chosen(block.edges.size());
    choose(index, chosen);
    Buffer<Edge> edges;
    Buffer<std::uint32_t> places;
    for (std::uint32_t place = 0; place < chosen.size(); ++place) {
      if (!chosen[place]) continue;
      edges.push_back(reverse_of(block.edges[place]));
      places.push_back(place);
    }
    reverses[index] = {spool_->keep<Edge>(edges), spool_->keep<std::uint32_t>(places)};
  });
  reverses_ = std::move(reverses);
  for (const Reverses& block : reverses_) reverse_count_ += block.edges.count;
}

Degrees::Degrees(const EdgeList& edges, NodeId nodes, int threads) : in(nodes, 0), out(nodes, 0) {
  std::array<std::uint64_t, 2> hashes{};
  parallel_for(2, threads, [&](std::size_t backwards) {
    EndCounter counter{backwards != 0 ? out : in};
    edges.for_each_block(1, [&](const EdgeBlock& block) {
      counter.count(block.edges, backwards != 0 ? &Edge::source : &Edge::target);
      std::uint64_t sum = 0;
      for (const Edge edge : block.edges) sum += hash_of(backwards != 0 ? reverse_of(edge) : edge);
      hashes[backwards] += sum;
    });
    counter.finish();
  });
  symmetric = hashes[0] == hashes[1] && in == out;
}

}  // namespace farhop::partition
