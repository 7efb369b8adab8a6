#include "farhop/sample/times.hpp"

#include <cmath>

#include "farhop/core/fail.hpp"

namespace farhop::sample {
namespace {

using Limits = std::numeric_limits<Key>;
using shard::Domain;

Key bound_at(Key key, bool strictly) { return strictly && key != Limits::min() ? key - 1 : key; }

template <class Index>
void read_times(const store::Tensor& times, const std::string& label, DType as,
                std::span<const Index> rows, std::span<Key> out) {
  if (!is_float(as)) {
    std::ranges::copy(read_values<Key>(times, rows), out.begin());
    if (times.row.dtype == DType::kUint64 &&
        std::ranges::any_of(out, [](Key k) { return k < 0; })) {
      reject("the tensor {} has a time of 2^63 or more. Times must fit int64.", label);
    }
    return;
  }
  std::ranges::transform(read_values<double>(times, rows), out.begin(), [&](double time) {
    if (std::isnan(time)) {
      reject("the tensor {} has a time that is NaN. Give inf for what never exists.", label);
    }
    return in_order(time);
  });
}

DType common_dtype(const std::vector<const store::Tensor*>& tensors) {
  std::optional<DType> common;
  for (const store::Tensor* tensor : tensors) {
    // The type of a column without rows is only a guess.
    if (tensor->table->first_row() == tensor->table->end_row()) continue;
    const DType own = tensor->row.dtype;
    const DType others = common.value_or(own);
    common = own == others || (!is_float(own) && !is_float(others)) ? own : DType::kFloat64;
  }
  return common.value_or(tensors.front()->row.dtype);
}

}  // namespace

Times::Times(const store::Store& store, const std::string& name)
    : manifest_{store.manifest()},
      tensors_{store.tensors_called(name)},
      dtype_{common_dtype(tensors_)} {}

const store::Tensor* Times::of(Domain domain, TypeIndex type) const {
  const auto found = std::ranges::find_if(
      tensors_, [&](const auto* tensor) { return tensor->is(domain, type, name()); });
  return found == tensors_.end() ? nullptr : *found;
}

Key Times::key_of(Time time, bool strictly) const {
  const auto* whole = std::get_if<std::int64_t>(&time);
  if (whole != nullptr && !is_float(dtype_)) return bound_at(*whole, strictly);
  const double value = whole != nullptr ? static_cast<double>(*whole) : std::get<double>(time);
  if (std::isnan(value)) reject("a time can't be NaN.");
  if (is_float(dtype_)) {
    // As in NumPy, a float32 time of 0.1 is at most 0.1.
    return bound_at(in_order(dtype_ == DType::kFloat32 ? static_cast<float>(value) : value),
                    strictly);
  }
  if (value >= 0x1p63) return Limits::max();
  const double floor = std::floor(std::max(value, -0x1p63));
  return bound_at(static_cast<Key>(floor), strictly && floor == value);
}

void Times::read_keys(const store::Tensor& times, std::span<const NodeId> nodes, bool strictly,
                      std::span<Key> out) const {
  read_times(times, manifest_.label_of(times), dtype_, nodes, out);
  for (Key& key : out) key = bound_at(key, strictly);
}

std::vector<Key> Times::edge_keys(const store::Tensor& times,
                                  std::span<const EdgePosition> edges) const {
  std::vector<Key> keys(edges.size());
  read_times(times, manifest_.label_of(times), dtype_, edges, keys);
  return keys;
}

std::optional<store::SortedLists::Rule> Times::order(TypeIndex edge_type,
                                                     TypeIndex neighbors) const {
  const store::Tensor* of_edges = of(Domain::kEdges, edge_type);
  const store::Tensor* of_nodes = of(Domain::kNodes, neighbors);
  if (of_edges == nullptr && of_nodes == nullptr) return std::nullopt;
  return store::SortedLists::Rule{[=, this](const store::SortedLists::Edges& edges,
                                            std::span<Key> keys) {
    if (of_edges == nullptr)
      return read_times(*of_nodes, manifest_.label_of(*of_nodes), dtype_, edges.neighbors, keys);
    read_times(*of_edges, manifest_.label_of(*of_edges), dtype_, edges.tensor_rows, keys);
    if (of_nodes == nullptr) return;
    std::vector<Key> theirs(keys.size());
    read_times(*of_nodes, manifest_.label_of(*of_nodes), dtype_, edges.neighbors, theirs);
    for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = std::max(keys[i], theirs[i]);
  }};
}

void reject_untimed_seeds(const shard::Types& types, const std::string& time, TypeIndex node_type,
                          std::string_view need) {
  if (!types.is_typed) reject("the times in {} are of edges, so the seeds need {}", time, need);
  reject("the type {} has no time in a tensor {}, so its seeds need {}",
         types.node_types[node_type].name, time, need);
}

}  // namespace farhop::sample
