#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/core/ids.hpp"

namespace farhop::partition {

// Until the shards are written, a node's number is its place in the input order.
struct Edge {
  NodeId source;
  NodeId target;
};

// The edges in input order, then any reverses. Every step reads them by whole passes.
class EdgeList {
 public:
  void add(Edge edge) {
    if (input_size_++ % kBlockEdges == 0) blocks_.emplace_back().reserve(kBlockEdges);
    blocks_.back().push_back(edge);
  }
  // Replaces each node v by numbers[v].
  void renumber(std::span<const NodeId> numbers);
  // Gives a reverse to each edge whose nodes the input doesn't also join in the other direction.
  void add_missing_reverses(NodeId nodes, int threads);

  std::uint64_t input_size() const { return input_size_; }
  std::uint64_t size() const { return input_size_ + reverses_; }

  // Calls visit(edge, id) for each edge. A reverse has its original's id.
  template <class Visit>
  void for_each(Visit visit) const {
    for_each_original(visit);
    if (reverses_ == 0) return;
    for_each_original([&](Edge edge, std::uint64_t id) {
      if (reversed_[id / kBlockEdges][id % kBlockEdges]) visit(Edge{edge.target, edge.source}, id);
    });
  }

 private:
  static constexpr std::uint64_t kBlockEdges = kHugePage / sizeof(Edge);

  template <class Visit>
  void for_each_original(Visit visit) const {
    std::uint64_t id = 0;
    for (const Buffer<Edge>& block : blocks_) {
      for (const Edge edge : block) visit(edge, id++);
    }
  }

  std::vector<Buffer<Edge>> blocks_;
  std::vector<std::vector<bool>> reversed_;  // for each block
  std::uint64_t input_size_ = 0;
  std::uint64_t reverses_ = 0;
};

struct Degrees {
  Degrees(const EdgeList& edges, NodeId nodes);

  std::vector<std::uint64_t> in;
  std::vector<std::uint64_t> out;
};

}  // namespace farhop::partition
