#pragma once

#include <functional>
#include <optional>

#include "farhop/job/output.hpp"
#include "farhop/job/row_file.hpp"
#include "farhop/job/run.hpp"
#include "farhop/job/seeds.hpp"

namespace farhop::job {

// Gives the rows for a batch of seeds. They stay until its next call.
using Lane =
    std::function<std::span<const std::byte>(std::span<const NodeId> seeds, std::uint64_t batch)>;
using RowSink = std::function<void(std::span<const NodeId> seeds, std::uint64_t batch,
                                   std::span<const std::byte> rows)>;

// Collective. Computes every batch once, on whichever rank claims it. `make_lane` is called once on
// each working thread. Batches that `saved` has are left out.
void compute_rows(Run& run, const Seeds& seeds, const std::string& task,
                  const std::function<Lane()>& make_lane, const RowSink& sink,
                  const Output* saved = nullptr);

// A result with one row for each seed. Ranks write their batches to segments, and rank 0 streams
// those into one file, in the order of the user's list.
class RowResult {
 public:
  // Collective. Claims the output.
  RowResult(Run& run, const OutputOptions& options, const Identity& identity = {});

  // The caller begins it, once the seeds are known.
  Output& output() { return output_; }

  // Collective.
  void compute(const Seeds& seeds, const RowType& row, const std::string& task,
               const std::function<Lane()>& make_lane);
  // Collective. Computes the result as rows of a table, or as the start of each.
  void copy(const Seeds& seeds, const RowType& row, const store::Table& table);

  // Collective. Ends the run, with the result published unless it was cut short. The rows are
  // scores if `predict` is set, and are then checked against the labels, if those are loaded.
  Report finish(const Seeds& seeds, bool predict);

 private:
  std::optional<Accuracy> assemble(const Seeds& seeds, bool predict);

  Run& run_;
  RowFormat format_;
  Output output_;
  RowType row_;
};

}  // namespace farhop::job
