#pragma once

#include <optional>
#include <string>
#include <vector>

#include "farhop/engine/batch_arrays.hpp"
#include "farhop/sample/neighbor_sampler.hpp"

namespace farhop::engine {

struct WholeArray {
  std::string name;
  DType dtype = DType::kInt64;
  std::vector<std::uint64_t> shape;
  Buffer<std::byte> bytes;
  std::optional<TextIds> texts;  // in place of the bytes
};

// A batch that owns all of its arrays, for a caller to keep. Take one from a Pool.
struct WholeBatch {
  // Takes over the batch that the sampler drew last, and has `maker` make its arrays.
  void take(sample::NeighborSampler& sampler, BatchArrays& maker,
            std::span<const CarriedValues> carried = {});
  // Null if it has none of that name.
  const WholeArray* find(std::string_view name) const;

  sample::Batch sampled;  // in our numbering, for pulls and forward passes
  std::vector<WholeArray> arrays;
};

}  // namespace farhop::engine
