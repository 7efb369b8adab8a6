#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "farhop/engine/chunk_edges.hpp"

namespace farhop::engine {

// One stage of a model for a range of nodes, with all of their in-edges. It holds a bounded number
// of edges at a time, however large a hub is. One thread uses it at a time.
class ChunkForward {
 public:
  // `tables` has the rows that each of the plan's stages has written, for every node of its type.
  ChunkForward(const Inference& inference, const model::Stage& stage,
               std::span<const store::Table* const> tables);

  // Writes the nodes' rows one after another, and returns how many edges they have.
  std::uint64_t run(NodeId first, std::size_t count, std::byte* out);

 private:
  // These take places in records_.
  std::uint64_t degree_of(std::size_t place) const;
  void run_together(NodeId first, std::size_t place, std::size_t count, std::byte* out);
  void run_hub(NodeId node, std::size_t place, std::byte* out);

  void start_targets(NodeId first, std::size_t count);
  std::span<const Row> target_rows();

  const model::Stage& stage_;
  const store::Table* own_ = nullptr;  // null if the stage doesn't read its targets' rows
  std::uint64_t own_bytes_ = 0;
  std::uint64_t most_edges_;
  std::unique_ptr<model::Workspace> workspace_;
  std::deque<ChunkEdges> edges_;  // these three are by the stage's readings
  std::vector<ChunkEdges::Records> records_;
  std::vector<model::InEdges> in_edges_;
  store::NodeFetch target_rows_;
  Buffer<NodeId> targets_;
  std::vector<Row> no_rows_;
};

}  // namespace farhop::engine
