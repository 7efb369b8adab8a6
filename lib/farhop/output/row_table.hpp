#pragma once

#include "farhop/engine/predictor.hpp"
#include "farhop/output/report.hpp"
#include "farhop/output/row_file.hpp"
#include "farhop/output/row_result.hpp"

namespace farhop::output {

// What a table of a model's outputs has besides the rows.
struct Predictions {
  const engine::Predictor* predictor = nullptr;  // null: nothing
  bool with_names = false;
};

// For rank 0. Writes the result of `infer` or `pull` as a table with the seeds' ids. Predictions
// are checked against the labels, if those are loaded. `visit` is also shown each block.
std::optional<Accuracy> write_row_table(const io::Path& path, RowFormat format,
                                        const store::Store& store, const engine::Seeds& seeds,
                                        const RowResult& result, Predictions wanted = {},
                                        const RowResult::Visit& visit = {});

}  // namespace farhop::output
