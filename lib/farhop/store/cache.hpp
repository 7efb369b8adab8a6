#pragma once

#include <cstdint>
#include <vector>

#include "farhop/store/store.hpp"

namespace farhop::store {

// One read-only copy for each host of some rows and neighbour lists that other hosts hold. Every
// Fetch of these tables then uses it. Its memory is freed like a window's.
class Cache {
 public:
  using TableList = std::vector<const Table*>;

  // The tables whose rows are copied for a node of one type.
  struct OfNodes {
    const Table* any;  // one with a row for each node, which shows where they lie
    TableList tables;

    std::uint64_t row_bytes() const;
  };
  // Those whose rows are copied with a list of one edge type.
  struct OfEdges {
    const Graph* graph;  // null if the type wasn't loaded
    // Besides the graph's own. It must list every table that is read at sampled edges' positions.
    TableList tables;

    std::uint64_t list_bytes(std::uint64_t degree) const;
  };
  struct Tables {
    // With the store's lists, and none of its tensors.
    explicit Tables(const Store& store);

    void add(const Tensor& tensor);
    // What caching takes at all.
    std::uint64_t fixed_bytes() const;

    std::vector<OfNodes> nodes;  // by type
    std::vector<OfEdges> edges;
  };
  // Nodes of other hosts, in ascending order. Both are empty, or have a list for each type.
  struct Choice {
    std::vector<std::vector<NodeId>> rows;   // by node type
    std::vector<std::vector<NodeId>> lists;  // by edge type
  };

  // Collective. Each host's first rank makes the choice, and fills the cache.
  Cache(rma::Cluster& cluster, const Tables& tables, Choice choice);

  // Collective. Copies the cached lists' rows of tables that were made after the cache, and that
  // are read at sampled edges' positions. Their room is not counted in bytes().
  void add_edge_tables(const std::vector<TableList>& by_type) const;

  // On this host.
  std::uint64_t bytes() const { return bytes_; }

 private:
  // What is cached of one edge type.
  struct Lists {
    std::uint64_t count = 0;
    std::uint64_t edges = 0;
    std::vector<NodeRecord> originals;  // only the rank that fills has them
  };

  rma::Cluster& cluster_;
  std::uint64_t bytes_ = 0;
  std::vector<Lists> lists_;
};

}  // namespace farhop::store
