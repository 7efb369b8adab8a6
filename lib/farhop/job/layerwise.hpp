#pragma once

#include <array>
#include <memory>

#include "farhop/job/inference.hpp"
#include "farhop/job/run.hpp"

namespace farhop::job {

// Exact inference for every node, a stage at a time, so that each row is computed once. Two tables
// take turns holding the stages' rows. Any rank may compute any chunk of nodes; a chunk counts once
// its rows have reached their owner, and a stage starts when the last has its full count.
class Layerwise {
 public:
  // Collective. Allocates the two tables.
  Layerwise(Run& run, const Inference& inference);

  // Collective. Each row of the returned table starts with the model's output.
  const store::Table& compute();

 private:
  void compute_stage(std::size_t index);
  void wait_for_stage(std::size_t index) const;
  store::Table& rows_of(std::size_t stage) const { return *tables_[stage % 2]; }

  Run& run_;
  const Inference& inference_;
  std::span<const std::unique_ptr<model::Stage>> stages_;
  std::array<std::unique_ptr<store::Table>, 2> tables_;
  rma::Counters counters_;
  store::Layout queues_;  // of chunks, in the order of the tables' slices
};

}  // namespace farhop::job
