#pragma once

#include <cstdint>
#include <vector>

#include "farhop/store/store.hpp"

namespace farhop::store {

// One read-only copy for each host of some rows and neighbour lists that other hosts hold. Every
// Fetch of these tables then uses it. Its memory is freed like a window's.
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

  // Collective. Copies the cached lists' rows of tables that were made after the cache, and that
  // are read at sampled edges' positions. Their room is not counted in bytes().
  void add_edge_tables(const std::vector<const Table*>& tables) const;

  // On this host.
  std::uint64_t bytes() const { return bytes_; }

 private:
  rma::Cluster& cluster_;
  std::uint64_t bytes_ = 0;
  std::uint64_t edges_ = 0;
  std::vector<NodeRecord> lists_;  // where the originals lie; only the rank that fills has them
};

}  // namespace farhop::store
