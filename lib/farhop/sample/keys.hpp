// The orders in which lists are indexed for the kinds of sampling. That by time is in times.hpp.
#pragma once

#include <atomic>

#include "farhop/sample/kinds.hpp"
#include "farhop/store/sorted_lists.hpp"
#include "farhop/store/store.hpp"

namespace farhop::sample {

using Key = store::SortedLists::Key;

// A key that is in the order of the numbers.
Key in_order(double value);

template <class Value, class Index>
std::vector<Value> read_values(const store::Tensor& tensor, std::span<const Index> rows) {
  Buffer<std::byte> bytes(rows.size() * tensor.row.bytes());
  store::Fetch<Index>{}.start(*tensor.table, rows).pack(0, bytes);
  std::vector<Value> values(rows.size());
  convert(tensor.row.dtype, bytes.data(), std::span{values});
  return values;
}

// Lightest first. A key is the sum of the weights up to its edge, as the bits of a double. In this
// order no weight is lost in the sum of larger ones. Sets `has_zeros` if it meets a zero.
store::SortedLists::Rule by_weight(const store::Tensor& weights, std::atomic<bool>& has_zeros);

// By a hash of the neighbour's id: one of kHashGroups, above 32 more bits.
inline constexpr std::uint64_t kHashGroups = 16;
store::SortedLists::Rule by_hash(const store::Graph& graph);

// The key is the neighbour.
store::SortedLists::Rule by_neighbor();

}  // namespace farhop::sample
