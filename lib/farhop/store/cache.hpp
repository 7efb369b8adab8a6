#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "farhop/rma/host_memory.hpp"
#include "farhop/store/store.hpp"

namespace farhop::store {

// One read-only copy for each host of some rows and neighbour lists that other hosts hold. While it
// lives, every Fetch of these tables uses it.
class Cache {
 public:
  struct Tables {
    const Graph& graph;
    std::vector<const Table*> of_nodes;
    // Besides the graph's own. It must list every table that is read at sampled edges' positions.
    std::vector<const Table*> of_edges;

    void add(const Tensor& tensor) {
      (tensor.domain == shard::Domain::kNodes ? of_nodes : of_edges).push_back(tensor.table.get());
    }

    // What caching takes: at all, for a node's rows, and for a node's list.
    std::uint64_t fixed_bytes() const;
    std::uint64_t row_bytes() const;
    std::uint64_t list_bytes(std::uint64_t degree) const;
  };
  // Nodes of other hosts, in ascending order.
  struct Choice {
    std::vector<NodeId> rows;
    std::vector<NodeId> lists;
  };

  // Collective. Each host's first rank makes the choice, and fills the cache.
  Cache(rma::Cluster& cluster, const Tables& tables, const Choice& choice);
  Cache(const Cache&) = delete;
  ~Cache();

  // On this host.
  std::uint64_t bytes() const { return bytes_; }

 private:
  std::uint64_t bytes_ = 0;
  std::optional<rma::HostMemory> memory_;
  std::vector<const Table*> attached_;
};

}  // namespace farhop::store
