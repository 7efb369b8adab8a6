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

}  // namespace

Key in_order(double value) {
  const auto bits = std::bit_cast<Key>(value + 0.0);  // which makes -0 into 0
  return bits < 0 ? bits ^ Limits::max() : bits;
}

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
