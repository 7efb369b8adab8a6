// The edges of several types as those of one graph, whose nodes are numbered type after type.
#pragma once

#include <vector>

#include "partition/input/edge_list.hpp"

namespace farhop::partition {

struct EdgeUnion {
  struct Member {
    const EdgeList* edges;
    Edge first{0, 0};  // the numbers that its source 0 and its target 0 get
  };

  std::vector<Member> members;

  std::uint64_t size() const;
  // Ids mean nothing here.
  void for_each_block(int threads, const std::function<void(std::span<const Edge>)>& visit) const;
};

struct Degrees {
  Degrees(const EdgeUnion& edges, NodeId sources, NodeId targets, int threads);

  Buffer<std::uint64_t> in;
  Buffer<std::uint64_t> out;
  // Whether each edge has a reverse, going by a hash. An error could only worsen the cut.
  bool symmetric = false;
};

}  // namespace farhop::partition
