#pragma once

#include <array>
#include <vector>

#include "farhop/sample/batch.hpp"
#include "farhop/store/piecewise_fetch.hpp"
#include "farhop/store/store.hpp"

namespace farhop::engine {

// The tensor that has the rows of the reverses which a bidirectional batch adds to this one's edge
// type. Null if it adds none of another type. Refuses if the store has no such tensor.
const store::Tensor* tensor_of_reverses(const store::Store& store, const store::Tensor& tensor);

// Pulls an edge tensor's rows for a batch's edges of its type, in their order.
class EdgeRows {
 public:
  // The batch must stay as it is until all rows are packed.
  EdgeRows& start(const store::Store& store, const store::Tensor& tensor,
                  const sample::Batch& batch);
  // Packs as many of the next rows as fill `out`.
  void pack_next(std::span<std::byte> out);

 private:
  const sample::EdgeSet* edges_ = nullptr;
  std::uint64_t row_bytes_ = 0;
  std::size_t next_ = 0;
  // Of the type's own edges, and of the borrowed ones.
  std::array<std::vector<EdgePosition>, 2> positions_;
  std::array<store::PiecewiseFetch<EdgePosition>, 2> fetches_;
};

}  // namespace farhop::engine
