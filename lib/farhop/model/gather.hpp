// Reads rows from their addresses into a tile of floats, reducing each target's sources on the way.
#pragma once

#include <cstddef>
#include <optional>

#include "farhop/core/buffer.hpp"
#include "farhop/core/dtype.hpp"
#include "farhop/model/architecture.hpp"
#include "farhop/model/stage.hpp"

namespace farhop::model {

struct Gather {
  DType dtype = DType::kFloat32;
  std::size_t row_width = 0;
  // Without one, `row_width` values of each target's own row are copied, after the skipped ones.
  std::optional<Aggregate> aggregate;
  std::size_t skipped = 0;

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

}  // namespace farhop::model
