#pragma once

#include <vector>

#include "farhop/sample/keys.hpp"
#include "farhop/store/list_search.hpp"

namespace farhop::sample {

// LABOR-0 (Balin and Catalyurek, NeurIPS 2023). In a hop each neighbour has one uniform number r,
// and a node takes those with r below fanout / degree, so nodes tend to take the same ones.
//
// Here r is the neighbour's hash plus a random turn of its hash group, modulo 1. In the order of
// by_hash the picks are then a run or two in each group, and a hub's are found by searching.
class LaborDraw {
 public:
  // Appends the picks to `positions`, and where each list's end to `offsets`.
  void draw(const store::Table& hashes, std::span<const store::NodeRecord> nodes,
            std::uint64_t fanout, std::uint64_t hop_key, Buffer<std::uint64_t>& offsets,
            Buffer<EdgePosition>& positions);

 private:
  std::vector<store::ListFetch::Run> runs_;
  store::ListFetch lists_;
  store::ListSearch search_;
};

}  // namespace farhop::sample
