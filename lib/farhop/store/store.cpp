#include "farhop/store/store.hpp"

#include <algorithm>

#include "farhop/rma/host_memory.hpp"

namespace farhop::store {
namespace {

std::uint64_t bytes_here(const Shards& shards, const Store::Contents& contents) {
  std::uint64_t bytes = 0;
  for (const auto& array : {shard::kInputOrder, shard::kIds, shard::kIdSpans, shard::kIdText,
                            shard::kIdIndex, shard::kIdBuckets}) {
    if (shards.manifest().catalog.arrays.contains(array)) bytes += shards.bytes_here(array);
  }
  if (contents.edges) {
    bytes += shards.bytes_here(shard::kInEdges) +
             shards.bytes_here(shard::kInOffsets) / sizeof(EdgePosition) * sizeof(NodeRecord);
  }
  for (const shard::TensorInfo& tensor : contents.tensors) {
    bytes += shards.bytes_here(shard::tensor_array(tensor.domain, tensor.name));
  }
  return bytes;
}

}  // namespace

Store::Store(const Shards& shards, const Contents& contents) : shards_{shards} {
  rma::Cluster& cluster = shards.cluster();
  cluster.agree([&] { rma::require_shared_memory(cluster, bytes_here(shards, contents)); });
  ids_.emplace(shards);
  if (contents.edges) graph_.emplace(shards, *ids_);
  for (const shard::TensorInfo& tensor : contents.tensors) {
    const bool of_edges = tensor.domain == shard::Domain::kEdges;
    tensors_.push_back({tensor, shards.load(shard::tensor_array(tensor.domain, tensor.name),
                                            of_edges ? shards.manifest().first_edge : 0)});
  }
}

const Tensor* Store::find(std::string_view name) const {
  const auto found = std::ranges::find(tensors_, name, &Tensor::name);
  return found == tensors_.end() ? nullptr : &*found;
}

std::uint64_t Store::remote_rows() const {
  std::uint64_t rows = 0;
  for (const Tensor& tensor : tensors_) rows += tensor.table->remote_rows();
  return rows;
}

}  // namespace farhop::store
