#pragma once

#include <cstddef>
#include <memory>

#include "farhop/model/architecture.hpp"
#include "farhop/model/gemm.hpp"

namespace farhop::model {

// An operation that needs no edges, ready to run on a tile of rows.
class Step {
 public:
  virtual ~Step() = default;

  // If so, `out` must be `in`. If not, they must not overlap.
  virtual bool in_place() const = 0;
  // `rows` is a height that Gemm takes.
  virtual void run(const float* in, std::size_t rows, float* out, GemmContext& context) const = 0;
};

// For rows of `width`. The operation must not be an Aggregate. `operands` is as for Gemm.
std::unique_ptr<Step> make_step(const Operation& operation, std::size_t width, DType operands);

}  // namespace farhop::model
