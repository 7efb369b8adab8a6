#pragma once

#include <functional>

#include "farhop/job/output.hpp"
#include "farhop/job/run.hpp"
#include "farhop/job/seeds.hpp"

namespace farhop::job {

// Gives the rows for a batch of seeds. They stay until its next call.
using Lane =
    std::function<std::span<const std::byte>(const sample::Query& seeds, std::uint64_t batch)>;

// Collective. Computes each batch once, on whichever rank claims it, unless `output` has it. With
// no output the rows are dropped. `make_lane` is called once on each working thread.
void compute_rows(Run& run, const Seeds& seeds, const std::string& task,
                  const std::function<Lane()>& make_lane, Output* output, const RowType& row);

// A result with one row for each seed. Ranks write their batches to segments, and rank 0 streams
// those into one file, in the order of the user's list.
class RowResult {
 public:
  // Collective. Claims the output.
  RowResult(Run& run, const OutputOptions& options, const Identity& identity = {})
      : run_{run}, output_{run.cluster(), options, Output::kFile, identity} {}

  // The caller begins it, once the seeds are known.
  Output& output() { return output_; }
  const Output& output() const { return output_; }
  const RowType& row() const { return row_; }

  // Collective. As compute_rows.
  void compute(const Seeds& seeds, const RowType& row, const std::string& task,
               const std::function<Lane()>& make_lane);
  // Collective. Computes the result as rows of a table, or as the start of each.
  void copy(const Seeds& seeds, const RowType& row, const store::Table& table);

  // For rank 0, once every batch is computed. Gives the seeds and their rows, a block at a time.
  using Visit = std::function<void(const sample::Query& seeds, std::span<const std::byte> rows)>;
  void read(const Seeds& seeds, const Visit& visit) const;

  // Collective. Ends the run. Unless that was cut short, rank 0 has `write` make the file, and
  // publishes it.
  Report finish(const Seeds& seeds,
                const std::function<std::optional<Accuracy>(const io::Path&)>& write);

 private:
  Run& run_;
  Output output_;
  RowType row_;
};

}  // namespace farhop::job
