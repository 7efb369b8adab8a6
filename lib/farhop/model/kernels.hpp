// The vector loops, compiled for each instruction set and chosen at run time.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "farhop/core/buffer.hpp"
#include "farhop/core/dtype.hpp"
#include "farhop/model/architecture.hpp"
#include "farhop/model/stage.hpp"

namespace farhop::model {

// How a stage turns the rows that it is given into a tile of floats.
struct Gather {
  DType dtype = DType::kFloat32;
  std::size_t row_width = 0;
  std::optional<Aggregate> aggregate;  // without one, each target's own row is copied

  std::size_t message_width() const { return aggregate ? aggregate->width : 0; }
  std::size_t tile_width() const {
    return aggregate ? width_after(*aggregate, row_width) : row_width;
  }
};

// The running sum of one target's messages, with room for message_width() values.
struct Sums {
  Buffer<float> block;   // of a few sources
  Buffer<double> total;  // of the blocks, so that the error doesn't grow with the degree
  std::size_t sources = 0;
};

// Writes the rows of `count` targets from `first` on, and prefetches for those that follow.
void gather_tile(const Gather& gather, const Neighborhoods& nodes, std::size_t first,
                 std::size_t count, Sums& sums, float* tile);

// One target in pieces: adds all the sources of a piece, then writes the row.
void gather_piece(const Gather& gather, const Neighborhoods& piece, bool first, Sums& sums);
void finish_pieces(const Gather& gather, const Neighborhoods& piece, Sums& sums, float* row);

void add_bias(std::span<const float> bias, std::span<float> tile);
// NaN stays NaN, as in PyTorch. oneDNN's fused ReLU would make it zero.
void relu(std::span<float> tile);
// To the nearest, and ties to even.
void round_to_bfloat16(std::span<const float> values, std::byte* out);

}  // namespace farhop::model
