#pragma once

#include <array>
#include <memory>

#include "farhop/engine/inference.hpp"
#include "farhop/engine/work.hpp"

namespace farhop::engine {

// Exact inference for every node, with one pass over the graph for each stage, so that each row is
// computed once. Two tables take turns holding the passes' rows. Any rank may compute any chunk of
// nodes; a chunk counts once its rows have reached their owner, and a pass starts when the last has
// its full count.
class Layerwise {
 public:
  using Stages = std::span<const std::unique_ptr<model::Stage>>;

  // Of the two tables together.
  static std::uint64_t node_bytes(Stages stages);

  // Collective. Allocates the two tables.
  Layerwise(Work& work, const Inference& inference);

  std::size_t passes() const { return stages_.size(); }
  std::size_t finished_passes() const { return finished_; }
  // Collective. Returns false if the job was stopped before the pass was finished.
  bool compute_next_pass();
  // The rows of the last finished pass. After all passes, each starts with the model's output.
  const store::Table& rows() const { return rows_of(finished_ - 1); }
  // Counts that many passes as finished. The caller then fills rows().
  void resume_after(std::size_t count) { finished_ = count; }

 private:
  void compute_stage(std::size_t index);
  void wait_for_stage(std::size_t index) const;
  bool is_finished(std::size_t index) const;
  store::Table& rows_of(std::size_t stage) const { return *tables_[stage % 2]; }

  Work& work_;
  const Inference& inference_;
  Stages stages_;
  std::array<std::unique_ptr<store::Table>, 2> tables_;
  rma::Counters counters_;
  store::Layout queues_;  // of chunks, in the order of the tables' slices
  std::size_t finished_ = 0;
};

// Collective. Whether the seeds' whole neighbourhoods, which `options` draws, are so small that
// running the model on them is quicker than passes over the graph.
bool is_quicker_by_batches(const sample::Source& source, const Seeds& seeds,
                           sample::Options options);

}  // namespace farhop::engine
