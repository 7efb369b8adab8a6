// What a user should know about a graph, found out at little cost.
#pragma once

#include <span>

#include "partition/messages.hpp"
#include "partition/write/arrays.hpp"

namespace farhop::partition {

// Counts cut edges, loops, repeats and values that aren't finite as the arrays pass on their way to
// the shards, where each node's in-edges lie together.
class Census {
 public:
  // The census must outlive the filling of `arrays`.
  Census(std::span<OutputArray> arrays, const Numbering& numbering);
  std::uint64_t cut_edges() const { return edges_.cut; }
  void report(const Messages& say) const;

  struct EdgeCounts {
    std::uint64_t cut = 0;
    std::uint64_t loops = 0;
    std::uint64_t repeats = 0;
  };

 private:
  struct Floats {
    std::string array;
    std::uint64_t not_finite = 0;
  };

  EdgeCounts edges_;
  std::vector<Floats> floats_;
};

}  // namespace farhop::partition
