#pragma once

#include <memory>
#include <span>

#include "farhop/engine/inference.hpp"

namespace farhop::engine {

// One stage of a model for a range of nodes, with all of their in-edges. It holds a bounded number
// of edges at a time, however large a hub is. One thread uses it at a time.
class ChunkForward {
 public:
  // `input` has the rows that the stage reads, each of `input_bytes`, for every node.
  ChunkForward(const Inference& inference, const model::Stage& stage, const store::Table& input,
               std::uint64_t input_bytes);

  // Writes the nodes' rows one after another, and returns how many edges they have.
  std::uint64_t run(NodeId first, std::size_t count, std::byte* out);

 private:
  void run_hub(NodeId node, store::NodeRecord record, std::byte* out);
  model::Neighborhoods neighborhoods(NodeId first, std::span<const store::NodeRecord> records);
  void list_sources(NodeId first, std::span<const store::NodeRecord> records);
  void read_edge_weights(EdgePosition first, std::uint64_t count);
  void find_scales(NodeId first);
  void start_targets(NodeId first, std::size_t count);

  const Inference& inference_;
  const model::Stage& stage_;
  const store::Table& input_;
  std::uint64_t input_bytes_;
  std::uint64_t most_edges_;
  std::unique_ptr<model::Workspace> workspace_;
  store::RangeFetch records_;
  store::RangeFetch entries_;
  store::RangeFetch stored_weights_;
  store::RangeFetch target_factors_;
  store::NodeFetch target_rows_;
  store::NodeFetch source_rows_;
  store::NodeFetch source_factors_;
  Buffer<NodeId> targets_;
  Buffer<NodeId> sources_;
  Buffer<std::uint64_t> offsets_;
  Buffer<float> weights_;  // of the sources, if the stage has edge weights
  Buffer<float> edge_scale_;
  Buffer<float> loop_scale_;
};

}  // namespace farhop::engine
