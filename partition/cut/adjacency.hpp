#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "partition/input/edge_union.hpp"
#include "partition/piles.hpp"

namespace farhop::partition {

// The lists of a range of vertices, one after another, each in no particular order.
struct Page {
  NodeId first = 0;
  std::span<const std::uint32_t> lengths;
  std::span<const NodeId> neighbors;
  std::span<const std::uint32_t> weights;  // empty if all are 1
};

// A symmetric graph without self-loops, spooled in pages. Its pages depend on the graph alone.
class Adjacency {
 public:
  // Unless one list is longer.
  static constexpr std::uint64_t kMostPageArcs = 1 << 20;

  // Each edge, seen from both ends.
  Adjacency(const EdgeUnion& edges, const Degrees& degrees, const std::shared_ptr<Scratch>& scratch,
            int threads);
  // Makes each cluster of `fine` a vertex, and the arcs between two clusters one.
  Adjacency(const Adjacency& fine, std::span<const NodeId> cluster_of, NodeId clusters,
            int threads);

  NodeId vertices() const { return static_cast<NodeId>(lengths_.size()); }
  std::uint32_t length(NodeId vertex) const { return lengths_[vertex]; }
  std::uint64_t arcs() const;
  std::size_t pages() const { return pages_.size(); }
  void read(std::size_t page, const std::function<void(const Page&)>& visit) const;

 private:
  struct KeptPage {
    NodeId first = 0;
    NodeId count = 0;
    Spool::Kept<NodeId> neighbors;
    Spool::Kept<std::uint32_t> weights;
  };

  // Returns each vertex's page. Until the pages are filled, lengths_ holds upper bounds.
  Buffer<std::uint32_t> lay_out_pages();
  template <class Record>
  void fill_page(std::size_t index, const Piles<Record>& piles);

  std::unique_ptr<Spool> spool_;
  Buffer<std::uint32_t> lengths_;
  std::vector<KeptPage> pages_;
};

}  // namespace farhop::partition
