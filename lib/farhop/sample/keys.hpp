// The orders in which lists are indexed for the kinds of sampling.
#pragma once

#include <atomic>

#include "farhop/sample/kinds.hpp"
#include "farhop/store/sorted_lists.hpp"
#include "farhop/store/store.hpp"

namespace farhop::sample {

using Key = store::SortedLists::Key;

// Lightest first. A key is the sum of the weights up to its edge, as the bits of a double. In this
// order no weight is lost in the sum of larger ones. Sets `has_zeros` if it meets a zero.
store::SortedLists::Rule by_weight(const store::Tensor& weights, std::atomic<bool>& has_zeros);

// Earliest first, by the edge's time or its neighbour's.
store::SortedLists::Rule by_time(const store::Tensor& times);
// The largest key of a tensor of that type whose time is at most `time`, or if `strictly` less.
Key time_key(DType type, Time time, bool strictly);
// The same for the nodes' own times.
void read_time_keys(const store::Tensor& times, std::span<const NodeId> nodes, bool strictly,
                    std::span<Key> out);
// The keys of the edges at these positions.
std::vector<Key> edge_time_keys(const store::Tensor& times, std::span<const EdgePosition> edges);

// By a hash of the neighbour's id: one of kHashGroups, above 32 more bits.
inline constexpr std::uint64_t kHashGroups = 16;
store::SortedLists::Rule by_hash(const store::Graph& graph);

// The key is the neighbour.
store::SortedLists::Rule by_neighbor();

}  // namespace farhop::sample
