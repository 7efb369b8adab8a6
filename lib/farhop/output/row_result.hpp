#pragma once

#include <functional>

#include "farhop/engine/row_tasks.hpp"
#include "farhop/output/output.hpp"

namespace farhop::output {

// Collective. Computes each batch once, on whichever rank claims it, unless `output` has it. With
// no output the rows are dropped.
void compute_rows(engine::Work& work, const engine::Seeds& seeds, const engine::RowTask& task,
                  Output* output);

// A result with one row for each seed. Ranks write their batches to segments, and rank 0 streams
// those into one file, in the order of the user's list.
class RowResult {
 public:
  // Collective. Claims the output.
  RowResult(engine::Work& work, const OutputOptions& options, const Identity& identity = {})
      : work_{work}, output_{work.cluster(), options, Output::kFile, identity} {}

  // The caller begins it, once the seeds are known.
  Output& output() { return output_; }
  const Output& output() const { return output_; }
  const RowType& row() const { return row_; }

  // Collective. As compute_rows.
  void compute(const engine::Seeds& seeds, const engine::RowTask& task);

  // Consecutive seeds of the user's list, with their rows.
  struct Block {
    sample::Query seeds;
    std::span<const engine::CarriedValues> carried;
    std::span<const std::byte> rows;
  };
  using Visit = std::function<void(const Block&)>;
  // For rank 0, once every batch is computed.
  void read(const engine::Seeds& seeds, const Visit& visit) const;

  // Collective. Rank 0 has `write` make the file, and publishes it. Returns false, and does
  // neither, if the work was cut short.
  bool publish(const std::function<void(const io::Path&)>& write);

 private:
  engine::Work& work_;
  Output output_;
  RowType row_;
};

}  // namespace farhop::output
