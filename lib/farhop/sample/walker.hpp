#pragma once

#include <vector>

#include "farhop/sample/edge_picker.hpp"
#include "farhop/sample/neighbor_search.hpp"
#include "farhop/sample/query.hpp"

namespace farhop::sample {

// Random walks. All advance together, each round being a hop with a fanout of one, so that pulls
// are batched and loads prefetched. For node2vec a step is only proposed in its round, and is
// accepted with a chance in proportion to its bias. Along a metapath every step is accepted, so all
// walks are on the same leg. One thread uses it at a time.
class Walker {
 public:
  explicit Walker(const Source& source) : source_{source} {}

  // A row of length + 1 nodes for each walk, seed by seed. One that has met a dead end is filled up
  // with kNoNode. The options must have passed check_for_walks. The rows stay until the next call.
  std::span<const NodeId> walk(std::span<const NodeId> seeds, const Options& options,
                               const WalkOptions& walk, BatchKey key = {});
  // Of the last call.
  std::uint64_t steps() const { return steps_; }

 private:
  struct Walk {
    Random random;
    NodeId* start;
    NodeId* at;
    NodeId previous;  // none at the start, and after a restart
    store::NodeRecord list;
    store::NodeRecord start_list;
  };

  // Takes any restarts that come before the next step, and returns whether there is one.
  static bool prepare_step(Walk& walk, const WalkOptions& options);
  const Lists& lists_of(const Leg& leg) const { return source_.lists(leg.edge_type, leg.side); }
  void propose(const Leg& leg, const Leg& next, const Options& options);
  void advance(const Leg& leg, const WalkOptions& options);

  const Source& source_;
  EdgePicker picker_;
  NeighborSearch search_;
  Buffer<NodeId> rows_;
  std::uint64_t steps_ = 0;
  std::vector<Walk> walks_;  // that go on
  Buffer<store::NodeRecord> lists_;
  Buffer<std::uint64_t> offsets_;
  Buffer<EdgePosition> positions_;
  Buffer<NodeId> proposed_;
  store::NodeFetch record_fetch_;
  store::Fetch<EdgePosition> edge_fetch_;
};

// A Walker's rows, one after another, without the filling after dead ends.
struct PackedWalks {
  PackedWalks(std::span<const NodeId> rows, const WalkOptions& walk);

  std::vector<NodeId> nodes;
  std::vector<std::size_t> offsets{0};
};

}  // namespace farhop::sample
