#include "partition/input/edge_union.hpp"

#include <algorithm>
#include <array>

#include "farhop/core/parallel.hpp"
#include "partition/look_ahead.hpp"

namespace farhop::partition {
namespace {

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

std::uint64_t EdgeUnion::size() const {
  std::uint64_t count = 0;
  for (const Member& member : members) count += member.edges->size();
  return count;
}

void EdgeUnion::for_each_block(int threads,
                               const std::function<void(std::span<const Edge>)>& visit) const {
  for (const Member& member : members) {
    member.edges->for_each_block(threads, [&, first = member.first](const EdgeBlock& block) {
      if (first.source == 0 && first.target == 0) return visit(block.edges);
      Buffer<Edge> edges(block.edges.size());
      std::ranges::transform(block.edges, edges.begin(), [&](Edge edge) {
        return Edge{first.source + edge.source, first.target + edge.target};
      });
      visit(edges);
    });
  }
}

Degrees::Degrees(const EdgeUnion& edges, NodeId sources, NodeId targets, int threads)
    : in(targets, 0), out(sources, 0) {
  std::array<std::uint64_t, 2> hashes{};
  parallel_for(2, threads, [&](std::size_t backwards) {
    EndCounter counter{backwards != 0 ? out : in};
    edges.for_each_block(1, [&](std::span<const Edge> block) {
      counter.count(block, backwards != 0 ? &Edge::source : &Edge::target);
      std::uint64_t sum = 0;
      for (const Edge edge : block) sum += hash_of(backwards != 0 ? reverse_of(edge) : edge);
      hashes[backwards] += sum;
    });
    counter.finish();
  });
  symmetric = hashes[0] == hashes[1] && in == out;
}

}  // namespace farhop::partition
