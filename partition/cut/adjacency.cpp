#include "partition/cut/adjacency.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "farhop/core/fail.hpp"
#include "farhop/core/parallel.hpp"
#include "partition/cut/tally.hpp"
#include "partition/look_ahead.hpp"

namespace farhop::partition {
namespace {

constexpr std::uint64_t kUsualPages = 512;
constexpr std::uint64_t kFewestPageArcs = 1 << 10;

struct Link {
  NodeId vertex;
  NodeId neighbor;
};

struct Arc {
  NodeId vertex;
  NodeId neighbor;
  std::uint32_t weight;
};

std::uint32_t saturated(std::uint64_t weight) {
  return std::min<std::uint64_t>(weight, std::numeric_limits<std::uint32_t>::max());
}

}  // namespace

std::uint64_t Adjacency::arcs() const {
  return std::accumulate(lengths_.begin(), lengths_.end(), std::uint64_t{0});
}

void Adjacency::read(std::size_t page, const std::function<void(const Page&)>& visit) const {
  const KeptPage& kept = pages_[page];
  Buffer<NodeId> neighbors;
  Buffer<std::uint32_t> weights;
  visit({kept.first, std::span{lengths_}.subspan(kept.first, kept.count),
         spool_->read(kept.neighbors, neighbors), spool_->read(kept.weights, weights)});
}

Buffer<std::uint32_t> Adjacency::lay_out_pages() {
  const std::uint64_t most =
      std::clamp((arcs() + vertices()) / kUsualPages, kFewestPageArcs, kMostPageArcs);
  Buffer<std::uint32_t> page_of(vertices());
  std::uint64_t filled = most;
  for (NodeId vertex = 0; vertex < vertices(); ++vertex) {
    const std::uint64_t size = std::uint64_t{lengths_[vertex]} + 1;
    if (filled + size > most) {
      pages_.push_back({.first = vertex});
      filled = 0;
    }
    filled += size;
    ++pages_.back().count;
    page_of[vertex] = pages_.size() - 1;
  }
  return page_of;
}

template <class Record>
void Adjacency::fill_page(std::size_t index, const Piles<Record>& piles) {
  constexpr bool kWeighted = std::is_same_v<Record, Arc>;
  KeptPage& page = pages_[index];
  const auto lengths = std::span{lengths_}.subspan(page.first, page.count);
  std::vector<std::uint32_t> starts(page.count);
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0U);
  std::vector<std::uint32_t> ends = starts;
  Buffer<NodeId> neighbors(starts.back() + lengths.back());
  Buffer<std::uint32_t> weights(kWeighted ? neighbors.size() : 0);
  piles.for_each(index, [&](const Record& record) {
    const std::uint32_t at = ends[record.vertex - page.first]++;
    neighbors[at] = record.neighbor;
    if constexpr (kWeighted) weights[at] = record.weight;
  });

  // The lists close up in place.
  Tally tally;
  std::size_t size = 0;
  for (NodeId i = 0; i < page.count; ++i) {
    const std::size_t start = size;
    if constexpr (kWeighted) {
      tally.start(std::min(ends[i] - starts[i], vertices()));
      for (auto at = starts[i]; at < ends[i]; ++at) tally.add(neighbors[at], weights[at]);
      tally.for_each([&](NodeId neighbor, std::uint64_t sum) {
        neighbors[size] = neighbor;
        weights[size++] = saturated(sum);
      });
    } else {
      for (auto at = starts[i]; at < ends[i]; ++at) neighbors[size++] = neighbors[at];
    }
    lengths[i] = size - start;
  }
  page.neighbors = spool_->keep<NodeId>(std::span{neighbors}.first(size));
  page.weights = spool_->keep<std::uint32_t>(std::span{weights}.first(kWeighted ? size : 0));
}

Adjacency::Adjacency(const EdgeUnion& edges, const Degrees& degrees,
                     const std::shared_ptr<Scratch>& scratch, int threads)
    : spool_{std::make_unique<Spool>(scratch)}, lengths_(degrees.in.size()) {
  // In a symmetric graph the other end would only repeat each list.
  const bool both_ends = !degrees.symmetric;
  for (NodeId node = 0; node < vertices(); ++node) {
    lengths_[node] =
        checked_cast<std::uint32_t>(degrees.out[node] + (both_ends ? degrees.in[node] : 0));
  }
  const Buffer<std::uint32_t> page_of = lay_out_pages();
  Piles<Link> piles{scratch, pages(), threads};
  edges.for_each_block(threads, [&](std::span<const Edge> block) {
    auto& dealer = piles.dealer();
    for (std::size_t i = 0; i < block.size(); ++i) {
      look_ahead(page_of, block, i, &Edge::source);
      if (both_ends) look_ahead(page_of, block, i, &Edge::target);
      const auto [source, target] = block[i];
      if (source == target) continue;
      dealer.deal(page_of[source], {source, target});
      if (both_ends) dealer.deal(page_of[target], {target, source});
    }
  });
  parallel_for(pages(), threads, [&](std::size_t page) { fill_page(page, piles); });
}

Adjacency::Adjacency(const Adjacency& fine, std::span<const NodeId> cluster_of, NodeId clusters,
                     int threads)
    : spool_{std::make_unique<Spool>(fine.spool_->scratch())}, lengths_(clusters, 0) {
  for (NodeId vertex = 0; vertex < fine.vertices(); ++vertex) {
    lengths_[cluster_of[vertex]] += fine.length(vertex);
  }
  const Buffer<std::uint32_t> page_of = lay_out_pages();
  Piles<Arc> piles{spool_->scratch(), pages(), threads};
  parallel_for(fine.pages(), threads, [&](std::size_t index) {
    fine.read(index, [&](const Page& page) {
      // Looked up in a loop without branches, so that the cache misses overlap.
      Buffer<NodeId> others(page.neighbors.size());
      for (std::size_t at = 0; at < others.size(); ++at) {
        look_ahead(cluster_of, page.neighbors, at);
        others[at] = cluster_of[page.neighbors[at]];
      }
      auto& dealer = piles.dealer();
      for (std::size_t i = 0, at = 0; i < page.lengths.size(); ++i) {
        const NodeId own = cluster_of[page.first + i];
        for (const std::size_t end = at + page.lengths[i]; at < end; ++at) {
          if (others[at] == own) continue;
          dealer.deal(page_of[own], {own, others[at], page.weights.empty() ? 1 : page.weights[at]});
        }
      }
    });
  });
  parallel_for(pages(), threads, [&](std::size_t page) { fill_page(page, piles); });
}

}  // namespace farhop::partition
