#pragma once

#include "farhop/job/row_file.hpp"
#include "farhop/job/row_result.hpp"

namespace farhop::job {

// For rank 0. Writes the result of `infer` or `pull` as a table with the seeds' ids. The rows are
// scores if `predict` is set, and are then checked against the labels, if those are loaded.
std::optional<Accuracy> write_row_table(const io::Path& path, RowFormat format,
                                        const store::Store& store, const Seeds& seeds,
                                        const RowResult& result, bool predict);

}  // namespace farhop::job
