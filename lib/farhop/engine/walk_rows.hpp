#pragma once

#include "farhop/sample/options.hpp"
#include "farhop/store/id_map.hpp"

namespace farhop::engine {

inline constexpr std::int64_t kDeadEnd = -1;

// Walks as segments keep them: int64 rows with the number of steps, then each node's id, and
// kDeadEnd after a dead end. Text ids are looked up only for the final file, so nodes stand in for
// them.
class WalkRows {
 public:
  // Of a seed's walks together.
  static RowType row_type(const sample::WalkOptions& walk);
  // Refuses a batch of that many seeds if its walks would take too much memory.
  static void check_batch_size(std::uint64_t seeds, const sample::WalkOptions& walk);
  // For a graph with text ids: those of walks without their counts of steps. Dead ends are empty.
  static TextIds texts_of(const store::IdMap& ids, std::span<const std::int64_t> nodes);

  WalkRows(const store::IdMap& ids, std::size_t length) : ids_{ids}, length_{length} {}

  // Takes what a Walker gives. The rows stay until the next call.
  std::span<const std::int64_t> of(std::span<const NodeId> walks);

 private:
  const store::IdMap& ids_;
  std::size_t length_;
  Buffer<NodeId> nodes_;
  Buffer<std::int64_t> rows_;
  store::NodeFetch fetch_;
};

}  // namespace farhop::engine
