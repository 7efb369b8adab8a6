#include "farhop/engine/edge_rows.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"

namespace farhop::engine {

const store::Tensor* tensor_of_reverses(const store::Store& store, const store::Tensor& tensor) {
  const shard::Manifest& manifest = store.manifest();
  const TypeIndex opposite = manifest.opposite_of(tensor.type).value_or(tensor.type);
  if (opposite == tensor.type) return nullptr;
  const store::Tensor* theirs = store.find(shard::Domain::kEdges, opposite, tensor.name);
  if (theirs != nullptr && theirs->row == tensor.row) return theirs;
  reject(
      "{} adds the reverses of {} to {}, but they have no tensor {} like its own.\nGive {} without "
      "it.",
      option_name("subgraph", "bidirectional"), manifest.edge_types[opposite].name,
      manifest.edge_types[tensor.type].name, tensor.name, option_name("tensors"));
}

EdgeRows& EdgeRows::start(const store::Store& store, const store::Tensor& tensor,
                          const sample::Batch& batch) {
  edges_ = &batch.edge_sets[tensor.type];
  row_bytes_ = tensor.row.bytes();
  next_ = 0;
  if (edges_->is_borrowed.empty()) {
    fetches_[0].start(*tensor.table, edges_->positions);
    return *this;
  }
  for (auto& positions : positions_) positions.clear();
  for (std::size_t edge = 0; edge < edges_->size(); ++edge) {
    positions_[edges_->is_borrowed[edge] ? 1 : 0].push_back(edges_->positions[edge]);
  }
  fetches_[0].start(*tensor.table, positions_[0]);
  fetches_[1].start(*tensor_of_reverses(store, tensor)->table, positions_[1]);
  return *this;
}

void EdgeRows::pack_next(std::span<std::byte> out) {
  if (edges_->is_borrowed.empty()) return fetches_[0].pack_next(out);
  for (; !out.empty(); out = out.subspan(row_bytes_)) {
    fetches_[edges_->is_borrowed[next_++] ? 1 : 0].pack_next(out.first(row_bytes_));
  }
}

}  // namespace farhop::engine
