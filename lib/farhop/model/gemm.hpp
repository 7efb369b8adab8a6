#pragma once

#include <cstddef>
#include <memory>

#include "farhop/model/architecture.hpp"

namespace farhop::model {

// One thread's handles and scratch memory for any number of products.
class GemmContext {
 public:
  GemmContext();
  ~GemmContext();

 private:
  friend class Gemm;
  struct State;
  std::unique_ptr<State> state_;
};

// A Linear with its weights packed for oneDNN, and a kernel ready for each height of tile.
// Threads may share one. It never starts a thread.
class Gemm {
 public:
  static constexpr std::size_t kMaxRows = 48;
  // Four rows take little longer than one, and for fewer oneDNN may sum in another order.
  static constexpr std::size_t kRowStep = 4;

  explicit Gemm(const Linear& linear);
  ~Gemm();

  // `rows` is a multiple of kRowStep up to kMaxRows. Rows follow each other with no gap.
  void run(const float* in, std::size_t rows, float* out, GemmContext& context) const;

 private:
  struct Packed;
  std::unique_ptr<Packed> packed_;
};

}  // namespace farhop::model
