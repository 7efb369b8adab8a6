// What a user should know about a graph, found out at little cost.
#pragma once

#include <deque>

#include "partition/messages.hpp"
#include "partition/write/arrays.hpp"

namespace farhop::partition {

// Counts cut edges, loops, repeats and values that aren't finite as the arrays pass on their way to
// the shards, where each node's in-edges lie together.
class Census {
 public:
  struct EdgeCounts {
    std::uint64_t cut = 0;
    std::uint64_t loops = 0;
    std::uint64_t repeats = 0;
  };

  explicit Census(const shard::Types& types) : types_{types}, edges_(types.edge_types.size()) {}

  // The census must outlive the filling of these arrays.
  void watch_entries(OutputArray& array, TypeIndex type, const EdgeNumbering& numbering);
  void watch_values(OutputArray& array, const Tensor& tensor);

  std::uint64_t cut_edges() const;
  void report(const Messages& say) const;

 private:
  struct Floats {
    const Tensor& tensor;
    std::uint64_t not_finite = 0;
  };

  // What holds for a type holds for the reverse that was made of it.
  bool is_added_reverse(TypeIndex edge_type) const {
    return types_.edge_types[edge_type].reverse.value_or(edge_type) < edge_type;
  }

  const shard::Types& types_;
  std::vector<EdgeCounts> edges_;
  std::deque<Floats> floats_;
};

}  // namespace farhop::partition
