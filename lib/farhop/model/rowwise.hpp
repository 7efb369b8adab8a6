// The vector loops that need no edges. Each changes a tile of whole rows in place. NaN stays NaN,
// as in PyTorch: oneDNN's fused ReLU would make it zero.
#pragma once

#include <cstddef>
#include <span>

#include "farhop/model/architecture.hpp"

namespace farhop::model {

void scale_and_shift(const Affine& affine, std::span<float> tile);
void activate(const Activation& activation, std::span<float> tile);
void normalize_rows(const Normalize& normalize, std::size_t width, std::span<float> tile);
// For Join::kAdd, Join::kMax and Join::kMultiply.
void merge(Join::Kind kind, const float* other, std::span<float> tile);

// To the nearest, and ties to even.
void round_to_bfloat16(std::span<const float> values, std::byte* out);

}  // namespace farhop::model
