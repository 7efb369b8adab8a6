#pragma once

#include <cstdint>
#include <memory>

#include "farhop/store/id_map.hpp"
#include "farhop/store/shards.hpp"
#include "farhop/store/side.hpp"

namespace farhop::store {

// All that expanding a node needs, in one load or one remote piece.
struct NodeRecord {
  EdgePosition first_edge;
  std::uint32_t degree;
  std::uint32_t key;  // of its random numbers, from the user's id
};

template <class Word>
struct EdgeEntry {
  Word source;  // in a list of out-edges, the target
  Word id;
};

// The edges of one type, as a list of in-edges for each of its targets, or else of out-edges for
// each of its sources.
class Graph {
 public:
  // Collective. `ids` are those of the lists' owners.
  Graph(const Shards& shards, TypeIndex edge_type, Side side, const IdMap& ids);

  std::uint64_t node_count() const { return nodes_->end_row(); }
  std::uint64_t edge_count() const { return edges_->end_row() - edges_->first_row(); }
  // A NodeRecord for each node.
  const Table& nodes() const { return *nodes_; }
  // An EdgeEntry for each EdgePosition.
  const Table& edges() const { return *edges_; }
  // For each out-edge its position among the in-edges, which is its row in an edge tensor. Null for
  // in-edges.
  const Table* in_positions() const { return in_positions_.get(); }

  // Calls `use` with an EdgeEntry of the width that this graph has.
  template <class Use>
  auto with_entry_type(Use use) const {
    return with_entry_type(*edges_, use);
  }

 private:
  template <class Use>
  static auto with_entry_type(const Table& edges, Use use) {
    return edges.row_bytes() == sizeof(EdgeEntry<std::uint32_t>) ? use(EdgeEntry<std::uint32_t>{})
                                                                 : use(EdgeEntry<std::uint64_t>{});
  }

  std::unique_ptr<Table> nodes_;
  std::unique_ptr<Table> edges_;
  std::unique_ptr<Table> in_positions_;
};

}  // namespace farhop::store
