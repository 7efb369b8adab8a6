#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "farhop/sample/batch.hpp"
#include "farhop/sample/draw.hpp"
#include "farhop/sample/relabeler.hpp"
#include "farhop/store/fetch.hpp"
#include "farhop/store/graph.hpp"

namespace farhop::sample {

inline constexpr std::size_t kMostHops = 64;
inline constexpr std::int64_t kLargestFanout = 1'000'000;

struct Options {
  std::vector<std::int64_t> fanout;  // from the seeds outwards
  bool replace = false;
  std::uint64_t seed = 0;
  // A batch that would draw more edges is refused with TooLarge before they are pulled.
  std::uint64_t most_edges = std::numeric_limits<std::uint64_t>::max();
};

// Refuses a fanout that is empty, past the limits, or negative but for kEveryEdge.
void check_fanout(std::span<const std::int64_t> fanout);

class TooLarge : public InputError {
  using InputError::InputError;
};

// Which batch of a run is drawn. With the seed, the hop and the node, it keys the random numbers.
struct BatchKey {
  std::uint64_t batch = 0;
  std::uint64_t epoch = 0;
};

// Multi-hop sampling of in-edges. Each hop runs in stages (node records,
// positions, edges, labels), so that loads are prefetched and it costs two round trips at most.
// One thread uses it at a time; it keeps its buffers between batches.
class NeighborSampler {
 public:
  explicit NeighborSampler(const store::Graph& graph)
      : graph_{graph}, relabeler_{graph.node_count()} {}

  // The batch stays until the next call.
  const Batch& sample(std::span<const NodeId> seeds, const Options& options, BatchKey key = {});

 private:
  void read_frontier(std::int64_t fanout, const Options& options);
  void draw_positions(std::int64_t fanout, bool replace, std::uint64_t hop_key);
  void follow_edges();

  const store::Graph& graph_;
  Batch batch_;
  Relabeler relabeler_;
  UniformDraw draw_;
  Buffer<store::NodeRecord> frontier_;
  store::NodeFetch records_;
  store::Fetch<EdgePosition> entries_;
};

}  // namespace farhop::sample
