#pragma once

#include <deque>

#include "farhop/engine/walk_ids.hpp"

namespace farhop::engine {

// Walks as segments keep them: int64 rows with the number of steps, then each node's id, and
// kDeadEnd after a dead end. Text ids are looked up only for the final file, so nodes stand in for
// them.
class WalkRows {
 public:
  // Of a seed's walks together.
  static RowType row_type(const sample::WalkOptions& walk);
  // Refuses a batch of that many seeds if its walks would take too much memory.
  static void check_batch_size(std::uint64_t seeds, const sample::WalkOptions& walk);

  explicit WalkRows(WalkIds ids) : ids_{std::move(ids)}, lookups_(ids_.maps().size()) {}

  const WalkIds& ids() const { return ids_; }
  // Takes what a Walker gives. The rows stay until the next call.
  std::span<const std::int64_t> of(std::span<const NodeId> walks);

 private:
  // Of the nodes that have their ids in one map.
  struct Lookup {
    Buffer<NodeId> nodes;
    Buffer<std::int64_t> ids;
    store::NodeFetch fetch;
  };

  // Calls visit(value) for each value of the rows whose node is of that map.
  template <class Visit>
  void for_each_of(std::size_t map, Visit visit);

  WalkIds ids_;
  std::deque<Lookup> lookups_;
  Buffer<std::int64_t> rows_;
};

}  // namespace farhop::engine
