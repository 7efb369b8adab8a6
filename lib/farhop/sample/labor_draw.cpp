#include "farhop/sample/labor_draw.hpp"

#include <array>

#include "farhop/core/random.hpp"

namespace farhop::sample {
namespace {

constexpr std::uint32_t kLongestScan = 512;
constexpr Key kTurn = Key{1} << 32;

}  // namespace

void LaborDraw::draw(const store::Table& hashes, std::span<const store::NodeRecord> nodes,
                     std::uint64_t fanout, std::uint64_t hop_key, Buffer<std::uint64_t>& offsets,
                     Buffer<EdgePosition>& positions) {
  // In each group, the hash for which r is 0.
  std::array<std::uint32_t, kHashGroups> zeros;
  Random random{hop_key};
  for (std::uint32_t& zero : zeros) zero = static_cast<std::uint32_t>(random.next());
  const auto takes_all = [&](store::NodeRecord node) { return node.degree <= fanout; };
  const auto share_of = [&](store::NodeRecord node) -> Key { return fanout * kTurn / node.degree; };

  runs_.clear();
  search_.clear();
  for (const store::NodeRecord node : nodes) {
    const bool scans = !takes_all(node) && node.degree <= kLongestScan;
    runs_.push_back({node.first_edge, scans ? node.degree : 0});
    for (Key group = 0; !scans && !takes_all(node) && std::cmp_less(group, kHashGroups); ++group) {
      // A run that passes the group's end goes on at its start.
      const Key zero = zeros[group];
      const Key end = zero + share_of(node);
      for (const Key hash : {Key{0}, std::max<Key>(end - kTurn, 0), zero, std::min(end, kTurn)}) {
        search_.add(node.first_edge, node.degree, group * kTurn + hash - 1);
      }
    }
  }
  const std::uint32_t* fence = search_.run(hashes).data();
  lists_.start(hashes, runs_)
      .for_each<std::uint64_t>([&](std::size_t i, std::span<const std::uint64_t> keys) {
        const store::NodeRecord node = nodes[i];
        const auto take = [&](std::uint32_t begin, std::uint32_t end) {
          for (; begin < end; ++begin) positions.push_back(node.first_edge + begin);
        };
        if (takes_all(node)) {
          take(0, node.degree);
        } else if (keys.empty()) {
          for (std::size_t run = 0; run < 2 * kHashGroups; ++run, fence += 2)
            take(fence[0], fence[1]);
        } else {
          const Key share = share_of(node);
          std::size_t count = positions.size();
          positions.resize(count + node.degree);
          for (std::uint32_t edge = 0; edge < node.degree; ++edge) {
            positions[count] = node.first_edge + edge;
            count +=
                static_cast<std::uint32_t>(keys[edge] - zeros[keys[edge] >> 32]) < share ? 1 : 0;
          }
          positions.resize(count);
        }
        offsets.push_back(positions.size());
      });
}

}  // namespace farhop::sample
