#include "partition/reverses.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <bitset>

#include "farhop/core/random.hpp"

namespace farhop::partition {
namespace {

constexpr std::uint64_t kSampleEdges = 1000;
constexpr int kFilterBits = 17;

std::uint64_t key_of(Edge edge) { return std::bit_cast<std::uint64_t>(edge); }
std::size_t bit_of(std::uint64_t key) { return key * kGoldenRatio >> (64 - kFilterBits); }

}  // namespace

bool lacks_reverses(const EdgeList& edges, int threads) {
  const std::uint64_t step = edges.size() / kSampleEdges + 1;
  std::vector<std::uint64_t> wanted;
  edges.for_each_block(1, [&](const EdgeBlock& block) {
    for (std::uint64_t i = round_up(block.first_id, step) - block.first_id; i < block.edges.size();
         i += step) {
      const auto [source, target] = block.edges[i];
      if (source != target) wanted.push_back(key_of({target, source}));
    }
  });
  std::ranges::sort(wanted);
  // It stays in the nearest cache, and spares nearly every edge the search.
  std::bitset<1 << kFilterBits> filter;
  for (const std::uint64_t key : wanted) filter[bit_of(key)] = true;

  std::vector<std::atomic<bool>> found(wanted.size());
  std::atomic<std::uint64_t> count = 0;
  const auto too_few = [&] { return 50 * count < wanted.size(); };
  edges.for_each_block(threads, [&](const EdgeBlock& block) {
    if (!too_few()) return;
    for (const Edge edge : block.edges) {
      if (!filter[bit_of(key_of(edge))]) continue;
      for (const std::uint64_t& key : std::ranges::equal_range(wanted, key_of(edge))) {
        if (!found[&key - wanted.data()].exchange(true)) ++count;
      }
    }
  });
  return too_few();
}

}  // namespace farhop::partition
