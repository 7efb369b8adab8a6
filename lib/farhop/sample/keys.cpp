#include "farhop/sample/keys.hpp"

#include <bit>
#include <cmath>

#include "farhop/core/fail.hpp"
#include "farhop/core/random.hpp"

namespace farhop::sample {
namespace {

using Edges = store::SortedLists::Edges;
using Limits = std::numeric_limits<Key>;

// Small enough that the sum of a list is finite.
constexpr double kLargestWeight = 1e290;

template <class Value, class Index>
std::vector<Value> read_values(const store::Tensor& tensor, std::span<const Index> rows) {
  Buffer<std::byte> bytes(rows.size() * tensor.row.bytes());
  store::Fetch<Index>{}.start(*tensor.table, rows).pack(0, bytes);
  std::vector<Value> values(rows.size());
  convert(tensor.row.dtype, bytes.data(), std::span{values});
  return values;
}

Key in_order(double value) {
  const auto bits = std::bit_cast<Key>(value + 0.0);  // which makes -0 into 0
  return bits < 0 ? bits ^ Limits::max() : bits;
}

Key bound_at(Key key, bool strictly) { return strictly && key != Limits::min() ? key - 1 : key; }

template <class Index>
void read_times(const store::Tensor& times, std::span<const Index> rows, std::span<Key> out) {
  if (!is_float(times.row.dtype)) {
    std::ranges::copy(read_values<Key>(times, rows), out.begin());
    if (times.row.dtype == DType::kUint64 &&
        std::ranges::any_of(out, [](Key k) { return k < 0; })) {
      reject("the tensor {} has a time of 2^63 or more. Times must fit int64.", times.name);
    }
    return;
  }
  std::ranges::transform(read_values<double>(times, rows), out.begin(), [&](double time) {
    if (std::isnan(time)) {
      reject("the tensor {} has a time that is NaN. Give inf for what never exists.", times.name);
    }
    return in_order(time);
  });
}

}  // namespace

store::SortedLists::Rule by_weight(const store::Tensor& weights, std::atomic<bool>& has_zeros) {
  const auto keys_of = [&](const Edges& edges, std::span<Key> keys) {
    const std::vector values = read_values<double>(weights, edges.tensor_rows);
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (std::isnan(values[i]) || values[i] < 0 || values[i] > kLargestWeight) {
        reject("edge {} has the weight {} in the tensor {}. Weights must be from 0 to {}.",
               edges.ids[i], values[i], weights.name, kLargestWeight);
      }
      keys[i] = in_order(values[i]);
    }
    if (std::ranges::count(keys, 0) != 0) has_zeros = true;
  };
  const auto add_up = [](std::span<Key> keys) {
    double sum = 0;
    for (Key& key : keys) key = std::bit_cast<Key>(sum += std::bit_cast<double>(key));
  };
  return {.keys_of = keys_of, .low_ids_last = true, .finish = add_up};
}

store::SortedLists::Rule by_time(const store::Tensor& times) {
  return {[&](const Edges& edges, std::span<Key> keys) {
    times.domain == shard::Domain::kEdges ? read_times(times, edges.tensor_rows, keys)
                                          : read_times(times, edges.neighbors, keys);
  }};
}

Key time_key(DType type, Time time, bool strictly) {
  const auto* whole = std::get_if<std::int64_t>(&time);
  if (whole != nullptr && !is_float(type)) return bound_at(*whole, strictly);
  const double value = whole != nullptr ? static_cast<double>(*whole) : std::get<double>(time);
  if (std::isnan(value)) reject("a time can't be NaN.");
  if (is_float(type)) {
    // As in NumPy, a float32 time of 0.1 is at most 0.1.
    return bound_at(in_order(type == DType::kFloat32 ? static_cast<float>(value) : value),
                    strictly);
  }
  if (value >= 0x1p63) return Limits::max();
  const double floor = std::floor(std::max(value, -0x1p63));
  return bound_at(static_cast<Key>(floor), strictly && floor == value);
}

void read_time_keys(const store::Tensor& times, std::span<const NodeId> nodes, bool strictly,
                    std::span<Key> out) {
  read_times(times, nodes, out);
  for (Key& key : out) key = bound_at(key, strictly);
}

std::vector<Key> edge_time_keys(const store::Tensor& times, std::span<const EdgePosition> edges) {
  std::vector<Key> keys(edges.size());
  read_times(times, edges, keys);
  return keys;
}

store::SortedLists::Rule by_hash(const store::Graph& graph) {
  return {[&](const Edges& edges, std::span<Key> keys) {
    store::NodeFetch{}.start(graph.nodes(), edges.neighbors).for_each([&](std::size_t i, Row row) {
      const std::uint64_t hash = make_key(reinterpret_cast<const store::NodeRecord*>(row)->key);
      keys[i] = static_cast<Key>(hash % (kHashGroups << 32));
    });
  }};
}

store::SortedLists::Rule by_neighbor() {
  return {[](const Edges& edges, std::span<Key> keys) {
    std::ranges::copy(edges.neighbors, keys.begin());
  }};
}

}  // namespace farhop::sample
