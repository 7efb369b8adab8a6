#pragma once

#include <array>
#include <memory>

#include "farhop/job/inference.hpp"
#include "farhop/job/run.hpp"
#include "farhop/job/saved_passes.hpp"

namespace farhop::job {

// Exact inference for every node, a stage at a time, so that each row is computed once. Two tables
// take turns holding the stages' rows. Any rank may compute any chunk of nodes; a chunk counts once
// its rows have reached their owner, and a stage starts when the last has its full count.
class Layerwise {
 public:
  using Stages = std::span<const std::unique_ptr<model::Stage>>;

  // Of the two tables together.
  static std::uint64_t node_bytes(Stages stages);

  // Collective. Allocates the two tables.
  Layerwise(Run& run, const Inference& inference, std::optional<SavedPasses> saved);

  // Collective. Goes on from the pass that was saved last. Each row of the returned table starts
  // with the model's output; there is none if the job was stopped first.
  const store::Table* compute();
  // Collective. Saves the last stage that is finished.
  void save();

 private:
  void compute_stage(std::size_t index);
  void wait_for_stage(std::size_t index) const;
  bool is_finished(std::size_t index) const;
  void restore();
  store::Table& rows_of(std::size_t stage) const { return *tables_[stage % 2]; }

  Run& run_;
  const Inference& inference_;
  Stages stages_;
  std::array<std::unique_ptr<store::Table>, 2> tables_;
  rma::Counters counters_;
  store::Layout queues_;  // of chunks, in the order of the tables' slices
  std::optional<SavedPasses> saved_;
  std::size_t finished_stages_ = 0;
  std::size_t saved_stages_ = 0;
};

}  // namespace farhop::job
