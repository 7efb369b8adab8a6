#pragma once

#include "farhop/sample/source.hpp"
#include "farhop/store/list_search.hpp"

namespace farhop::sample {

// Finds given neighbours in nodes' lists, many at once, by the index by_neighbor.
class NeighborSearch {
 public:
  // Rows of the index: one for each edge between the two nodes.
  struct Rows {
    std::uint32_t begin, end;  // from the start of the list

    bool empty() const { return begin == end; }
  };

  void clear() { search_.clear(); }
  void add(const store::NodeRecord& list, NodeId neighbor) {
    search_.add(list.first_edge, list.degree, Key{neighbor} - 1);
    search_.add(list.first_edge, list.degree, neighbor);
  }
  void run(const Lists& lists) { counts_ = search_.run(lists.by_neighbor.value().keys()); }
  // For the i-th that was added.
  Rows found(std::size_t i) const { return {counts_[2 * i], counts_[2 * i + 1]}; }

 private:
  store::ListSearch search_;
  std::span<const std::uint32_t> counts_;
};

}  // namespace farhop::sample
