#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "farhop/store/graph.hpp"
#include "farhop/store/id_map.hpp"
#include "farhop/store/shards.hpp"

namespace farhop::store {

struct Tensor : shard::TensorInfo {
  std::unique_ptr<Table> table;
};

// A graph and its tensors, open for any thread of any rank to read at any time.
class Store {
 public:
  struct Contents {
    bool edges = true;
    std::vector<shard::TensorInfo> tensors;
  };

  // Collective. Loads what is asked for and no more. The shards must outlive it.
  Store(const Shards& shards, const Contents& contents);

  const Shards& shards() const { return shards_; }
  const IdMap& ids() const { return *ids_; }
  const Graph& graph() const { return graph_.value(); }
  const std::vector<Tensor>& tensors() const { return tensors_; }
  // Null if it wasn't loaded.
  const Tensor* find(std::string_view name) const;

  // How many tensor rows this rank has read from other hosts.
  std::uint64_t remote_rows() const;

 private:
  const Shards& shards_;
  std::optional<IdMap> ids_;
  std::optional<Graph> graph_;
  std::vector<Tensor> tensors_;
};

}  // namespace farhop::store
