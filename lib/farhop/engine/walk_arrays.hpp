#pragma once

#include <vector>

#include "farhop/engine/batch_arrays.hpp"
#include "farhop/engine/walk_rows.hpp"
#include "farhop/sample/walker.hpp"

namespace farhop::engine {

// A batch of walks, as the arrays that `farhop walk` writes to an HDF5 file. One thread uses it at
// a time.
class WalkArrays {
 public:
  WalkArrays(const sample::Source& source, const sample::AllOptions& options);

  // The list holds until the next call.
  std::span<const BatchArray> walk(std::span<const NodeId> seeds, sample::BatchKey key,
                                   std::span<const CarriedValues> carried);

 private:
  sample::AllOptions options_;
  sample::Walker walker_;
  WalkRows rows_;
  IntegerIds nodes_;
  IntegerIds steps_;
  std::vector<BatchArray> arrays_;
};

}  // namespace farhop::engine
