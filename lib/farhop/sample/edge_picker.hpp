#pragma once

#include <span>

#include "farhop/core/error.hpp"
#include "farhop/sample/draw.hpp"
#include "farhop/sample/labor_draw.hpp"
#include "farhop/sample/source.hpp"
#include "farhop/sample/weighted_draw.hpp"

namespace farhop::sample {

class TooLarge : public InputError {
  using InputError::InputError;
};
// Throws TooLarge if that is more than the options allow.
void check_edge_count(std::uint64_t edges, const Options& options);

// Chooses edges from nodes' lists, which is all that the kinds of sampling differ in. It narrows
// each list to the edges that may be taken, draws among those in the order of an index, and turns
// the draws into positions in the graph. One thread uses it at a time.
class EdgePicker {
 public:
  struct Hop {
    store::Side side;
    std::int64_t fanout;
    std::uint64_t key;
    std::span<const Key> times;  // for each node, if the options have a time
  };

  explicit EdgePicker(const Source& source) : source_{source} {}

  // Appends the picks to `positions`, and where each node's end to `offsets`, whose last is the
  // size of `positions`. It changes `nodes`.
  void pick(std::span<store::NodeRecord> nodes, const Hop& hop, const Options& options,
            Buffer<std::uint64_t>& offsets, Buffer<EdgePosition>& positions);

 private:
  void narrow(std::span<store::NodeRecord> nodes, const store::Table& keys, const Hop& hop,
              const Options& options);
  void draw(const Frontier& frontier, const store::SortedLists* order, std::int64_t fanout,
            const Options& options);
  void leave_order(const Frontier& frontier, const store::Table& places);

  const Source& source_;
  UniformDraw uniform_;
  WeightedDraw weighted_;
  LaborDraw labor_;
  Buffer<EdgePosition> list_starts_;
  Buffer<std::uint32_t> places_;
  store::ListSearch search_;
  store::Fetch<EdgePosition> place_fetch_;
};

}  // namespace farhop::sample
