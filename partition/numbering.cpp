#include "partition/numbering.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace farhop::partition {

Numbering::Numbering(std::span<const PartId> part_of, PartId part_count, const Degrees& degrees)
    : parts(part_count),
      to_shard(part_of.size()),
      to_input(part_of.size()),
      offsets(part_of.size() + 1) {
  std::iota(to_input.begin(), to_input.end(), 0);
  std::ranges::sort(to_input, [&](NodeId a, NodeId b) {
    return std::tie(part_of[a], degrees.out[b], a) < std::tie(part_of[b], degrees.out[a], b);
  });
  for (NodeId number = 0; number < to_input.size(); ++number) {
    const NodeId node = to_input[number];
    to_shard[node] = number;
    offsets[number + 1] = offsets[number] + degrees.in[node];
    parts[part_of[node]].nodes += 1;
    parts[part_of[node]].edges += degrees.in[node];
  }
}

}  // namespace farhop::partition
