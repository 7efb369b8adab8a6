#include "farhop/store/store.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/rma/host_memory.hpp"
#include "farhop/store/footprint.hpp"
#include "farhop/store/saving.hpp"

namespace farhop::store {
namespace {

void require_loadable(const Shards& shards, const Contents& contents) {
  if (contents.out_edges && !shards.manifest().has_out_edges()) {
    reject("{} holds no out-edges. Partition the graph with --out-edges.", shards.folder());
  }
  const Footprint footprint{shards.manifest(), contents};
  rma::require_memory(shards.cluster(), footprint.on_this_host(shards),
                      [&](std::uint64_t room) { return footprint.hosts_for(room); });
}

}  // namespace

Store::Store(const Shards& shards, const Contents& contents) : shards_{shards} {
  rma::Cluster& cluster = shards.cluster();
  cluster.agree([&] { require_loadable(shards, contents); });
  ids_.emplace(shards);
  if (contents.edges) graph_.emplace(shards, *ids_);
  if (contents.out_edges) out_edges_.emplace(shards, *ids_, Side::kOut);
  for (const shard::TensorInfo& tensor : contents.tensors) {
    const bool of_edges = tensor.domain == shard::Domain::kEdges;
    tensors_.push_back({tensor, shards.load(shard::tensor_array(tensor.domain, tensor.name),
                                            of_edges ? shards.manifest().first_edge : 0)});
    tensors_.back().writable =
        contents.saved_are_writable &&
        std::ranges::count(shards.saved_tensors(), tensor.name, &shard::TensorInfo::name) != 0;
  }
  for (const NewTensor& tensor : contents.new_tensors) {
    const RowType row{DType::kFloat32, {tensor.width}};
    tensors_.push_back({{tensor.name, shard::Domain::kNodes, row},
                        std::make_unique<Table>(cluster, shards.node_layout(), row.bytes()),
                        true,
                        true});
  }
  if (std::ranges::none_of(tensors_, &Tensor::writable)) return;
  push_turns_.emplace(cluster);
  saving_ = std::make_unique<Saving>(*this);
}

Store::~Store() = default;

const Tensor& Store::node_tensor(std::string_view name) const {
  const Tensor* tensor = find(name);
  if (tensor != nullptr && tensor->domain == shard::Domain::kNodes) return *tensor;
  return *find(store::node_tensor({tensors_.begin(), tensors_.end()}, name).name);
}

void Store::pull(const Tensor& tensor, std::span<const NodeId> nodes,
                 std::span<std::byte> out) const {
  if (tensor.writable) {
    pull_floats(*tensor.table, nodes,
                {reinterpret_cast<float*>(out.data()), out.size() / sizeof(float)});
  } else {
    NodeFetch{}.start(*tensor.table, nodes).pack(0, out);
  }
}

void Store::push(const Tensor& tensor, std::span<const NodeId> nodes, std::span<const float> rows,
                 Update update) const {
  if (!tensor.writable) reject("the tensor {} is read-only", tensor.name);
  if (rows.size() != nodes.size() * tensor.row.width()) {
    reject("a push to {} needs a row of {} for each node", tensor.name, tensor.row.width());
  }
  push_floats(*tensor.table, nodes, rows, update, &push_turns_.value());
  if (!nodes.empty()) saving_->count_change(tensor);
}

std::vector<std::string> Store::save() const {
  return saving_ ? saving_->save() : std::vector<std::string>{};
}

void Store::close() const {
  if (saving_) saving_->close();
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
