#pragma once

#include <map>
#include <memory>
#include <vector>

#include "farhop/engine/inference.hpp"
#include "farhop/engine/work.hpp"

namespace farhop::engine {

// Exact inference for every node, in the plan's passes over the graph, so that each row is computed
// once. For each node type, two tables take turns holding its stages' rows. Any rank may compute
// any chunk of nodes; a chunk counts once its rows have reached their owner, and a pass starts when
// the last has its full count.
class Layerwise {
 public:
  // Of each type's two tables together.
  static std::map<TypeIndex, std::uint64_t> node_bytes(const model::Plan& plan);

  // Collective. Allocates the tables.
  Layerwise(Work& work, const Inference& inference);

  std::size_t passes() const { return inference_.plan().passes(); }
  std::size_t finished_passes() const { return finished_; }
  // Collective. Returns false if the job was stopped before the pass was finished.
  bool compute_next_pass();
  // The rows that the finished passes leave for later ones, or as the result.
  std::vector<const store::Table*> rows() const;
  // After all passes. Each row starts with the model's output.
  const store::Table& output(TypeIndex node_type) const {
    return *table_of_stage_[inference_.plan().output_stage(node_type)];
  }
  // Counts that many passes as finished. The caller then fills rows().
  void resume_after(std::size_t count) { finished_ = count; }

 private:
  // A rank's nodes that one stage computes. They are the chunks of its pass from `first_chunk` on.
  struct Share {
    std::size_t stage = 0;
    store::RowRange nodes;
    std::uint64_t first_chunk = 0;
  };

  void share_out_pass();
  void compute_chunks();
  bool is_finished() const;
  void wait_for_pass() const;

  Work& work_;
  const Inference& inference_;
  model::Stages stages_;
  std::vector<std::unique_ptr<store::Table>> tables_;
  std::vector<const store::Table*> table_of_stage_;
  rma::Counters counters_;
  std::size_t finished_ = 0;
  // Of the pass under way.
  std::vector<Share> shares_;
  store::Layout queues_;  // of chunks
};

// Collective. Whether the seeds' whole neighbourhoods, which `options` draws, are so small that
// running the model on them is quicker than passes over the graph.
bool is_quicker_by_batches(const sample::Source& source, const Seeds& seeds,
                           sample::Options options);

}  // namespace farhop::engine
