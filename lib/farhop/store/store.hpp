#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "farhop/store/contents.hpp"
#include "farhop/store/graph.hpp"
#include "farhop/store/id_map.hpp"
#include "farhop/store/shards.hpp"
#include "farhop/store/writable.hpp"

namespace farhop::store {

struct Tensor : shard::TensorInfo {
  std::unique_ptr<Table> table;
  // If so it is float32, and is reached only through pull and push.
  bool writable = false;
  bool is_new = false;  // it began as zeros
};

class Saving;

// A graph and its tensors, open for any thread of any rank to read at any time.
class Store {
 public:
  // Collective. Loads what is asked for and no more. The shards must outlive it.
  Store(const Shards& shards, const Contents& contents);
  Store(const Store&) = delete;
  ~Store();

  const Shards& shards() const { return shards_; }
  const shard::Manifest& manifest() const { return shards_.manifest(); }
  const IdMap& ids(TypeIndex node_type) const { return ids_[node_type]; }
  // Null if they weren't loaded.
  const Graph* lists(TypeIndex edge_type, Side side = Side::kIn) const {
    return lists_[edge_type][static_cast<std::size_t>(side)].get();
  }
  bool has_out_edges() const { return has_out_edges_; }
  const std::vector<Tensor>& tensors() const { return tensors_; }
  // Null if it wasn't loaded.
  const Tensor* find(shard::Domain domain, TypeIndex type, std::string_view name) const;
  const Tensor* find(const shard::TensorInfo& tensor) const {
    return find(tensor.domain, tensor.type, tensor.name);
  }
  // In every type that has it.
  std::vector<const Tensor*> tensors_called(std::string_view name) const;

  // Refuses a name that is no loaded tensor of that node type.
  const Tensor& node_tensor(TypeIndex type, std::string_view name) const;
  // `out` has room for a row for each node.
  void pull(const Tensor& tensor, std::span<const NodeId> nodes, std::span<std::byte> out) const;
  // Refuses a tensor that isn't writable, and rows of another size. Any later pull sees the push.
  void push(const Tensor& tensor, std::span<const NodeId> nodes, std::span<const float> rows,
            Update update) const;
  // Pulls the writable tensors that any rank has changed, and publishes them in the shards' saved
  // folder. Returns the labels of those whose saved rows are this job's. If another job's work is
  // in the way, it keeps both and throws an Error that says where.
  std::vector<std::string> save() const;
  // Stops answering other ranks' saves, once the store's windows have been freed.
  void close() const;

  // How many tensor rows this rank has read from other hosts.
  std::uint64_t remote_rows() const;

 private:
  const Shards& shards_;
  std::deque<IdMap> ids_;
  std::vector<std::array<std::unique_ptr<Graph>, 2>> lists_;  // by edge type and Side
  bool has_out_edges_;
  std::vector<Tensor> tensors_;
  std::optional<rma::Turns> push_turns_;  // if a tensor is writable
  std::unique_ptr<Saving> saving_;        // null if no tensor is writable
};

}  // namespace farhop::store
