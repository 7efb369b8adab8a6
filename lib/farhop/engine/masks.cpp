#include "farhop/engine/masks.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/sample/source.hpp"

namespace farhop::engine {
namespace {

// `is_chosen(first, nodes)` gives a value for each node of the input from the `first` on.
template <class IsChosen>
SeedList choose(const store::Store& store, TypeIndex type, IsChosen is_chosen) {
  const store::Table& order = store.ids(type).input_order();
  store::RangeFetch fetch;
  SeedList seeds;
  for (std::uint64_t first = 0; first < order.end_row(); first += io::kPieceIds) {
    const auto nodes =
        fetch.get_as<NodeId>(order, first, std::min(io::kPieceIds, order.end_row() - first));
    const std::vector<bool> chosen = is_chosen(first, nodes);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (!chosen[i]) continue;
      seeds.nodes.push_back(nodes[i]);
      seeds.input_ids.push_back(static_cast<std::int64_t>(first + i));
    }
  }
  return seeds;
}

}  // namespace

SeedList seeds_in_mask(const store::Store& store, TypeIndex type, const std::vector<bool>& mask) {
  if (const std::uint64_t nodes = store.ids(type).size(); mask.size() != nodes) {
    reject("the mask has {}, but the graph has {}{}. Give one value for each node.",
           counted(mask.size(), "value"), counted(nodes, "node"),
           store.manifest().of_type(shard::Domain::kNodes, type));
  }
  return choose(store, type, [&](std::uint64_t first, std::span<const NodeId> nodes) {
    return std::vector<bool>(mask.begin() + first, mask.begin() + first + nodes.size());
  });
}

SeedList seeds_in_stored_mask(const store::Store& store, TypeIndex type, const std::string& name) {
  const store::Tensor& tensor = store.node_tensor(type, name);
  sample::require_numbers(store.manifest(), tensor, "a mask");
  if (tensor.row.width() != 1) {
    reject("the tensor {} has {} for each node, and a mask has one.", name,
           counted(tensor.row.width(), "value"));
  }
  return choose(store, type, [&](std::uint64_t /*first*/, std::span<const NodeId> nodes) {
    Buffer<std::byte> rows(nodes.size() * tensor.row.bytes());
    store.pull(tensor, nodes, rows);
    std::vector<double> values(nodes.size());
    convert(tensor.row.dtype, rows.data(), std::span{values});
    std::vector<bool> chosen;
    for (const double value : values) {
      if (value != 0 && value != 1) {
        reject("the tensor {} is no mask: it holds {}, and not just 0 and 1.", name, value);
      }
      chosen.push_back(value == 1);
    }
    return chosen;
  });
}

}  // namespace farhop::engine
