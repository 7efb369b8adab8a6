#include "farhop/model/tiled_stage.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "farhop/model/rowwise.hpp"

namespace farhop::model {

TileWorkspace::TileWorkspace(std::size_t width) {
  for (Buffer<float>& tile : tiles) tile.resize(Gemm::kMaxRows * width);
  sums.block.resize(width);
  sums.total.resize(width);
}

TiledStage::TiledStage(RowLayout input, std::span<const Operation> operations, RowLayout output,
                       DType operands)
    : input_{std::move(input)}, output_{std::move(output)}, gather_{input_.dtype, input_.width} {
  std::size_t width = input_.width;
  if (const Operation& first = operations.front(); reads_edges(first)) {
    if (const auto* aggregate = std::get_if<Aggregate>(&first)) gather_.aggregate = *aggregate;
    if (const auto* attention = std::get_if<Attention>(&first)) attention_ = *attention;
    width = width_after(first, width);
    operations = operations.subspan(1);
  }
  widest_ = gathered_width_ = width;
  for (const Operation& operation : operations) {
    steps_.push_back(make_step(operation, width, operands));
    width = width_after(operation, width);
    widest_ = std::max(widest_, width);
  }
  for (const RowLayout::Kept& kept : output_.kept) width += kept.width;
  output_bytes_ = width * size_of(output_.dtype);
  if (output_.dtype != DType::kFloat32 || !output_.kept.empty()) return;
  for (const Step& step : steps_) {
    if (!step.in_place) writes_output_ = &step;
  }
}

EdgeRule TiledStage::edge_rule() const {
  if (attention_) return attention_->adds_loop ? EdgeRule::kNoLoops : EdgeRule::kAsStored;
  if (!gather_.aggregate) return EdgeRule::kNone;
  if (gather_.aggregate->weighted) return EdgeRule::kWeighted;
  return gather_.aggregate->reduction == Reduction::kNormalized ? EdgeRule::kNormalized
                                                                : EdgeRule::kAsStored;
}

std::size_t TiledStage::message_bytes() const {
  return (attention_ ? attention_->message_width() : gather_.message_width()) *
         size_of(input_.dtype);
}

void TiledStage::run(const Neighborhoods& nodes, std::byte* out, Workspace& workspace) const {
  auto& memory = static_cast<TileWorkspace&>(workspace);
  float* const tile = memory.tiles[0].data();
  for (std::size_t first = 0; first < nodes.targets.size(); first += Gemm::kMaxRows) {
    const std::size_t count = std::min(Gemm::kMaxRows, nodes.targets.size() - first);
    if (attention_) {
      attend_tile(*attention_, input_.dtype, nodes, first, count, memory.softmax, tile);
    } else {
      gather_tile(gather_, nodes, first, count, memory.sums, tile);
    }
    load_kept(nodes, first, count, memory);
    transform(count, out + first * output_bytes_, memory);
  }
}

void TiledStage::fold_hub(const Neighborhoods& piece, bool first, Workspace& workspace) const {
  auto& memory = static_cast<TileWorkspace&>(workspace);
  if (attention_) return attend_piece(*attention_, input_.dtype, piece, first, memory.softmax);
  gather_piece(gather_, piece, first, memory.sums);
}

void TiledStage::finish_hub(const Neighborhoods& piece, std::byte* out,
                            Workspace& workspace) const {
  auto& memory = static_cast<TileWorkspace&>(workspace);
  if (attention_) {
    finish_attention(*attention_, memory.softmax, memory.tiles[0].data());
  } else {
    finish_pieces(gather_, piece, memory.sums, memory.tiles[0].data());
  }
  load_kept(piece, 0, 1, memory);
  transform(1, out, memory);
}

void TiledStage::load_kept(const Neighborhoods& nodes, std::size_t first, std::size_t count,
                           TileWorkspace& memory) const {
  for (const RowLayout::Kept& kept : input_.kept) {
    Buffer<float>& tile = memory.steps.kept[kept.slot];
    tile.resize(round_up(count, Gemm::kRowStep) * kept.width);
    gather_tile({input_.dtype, kept.width, std::nullopt, kept.first}, nodes, first, count,
                memory.sums, tile.data());
    std::ranges::fill(std::span{tile}.subspan(count * kept.width), 0.0F);
  }
}

// Takes the `count` rows in the first tile through the steps.
void TiledStage::transform(std::size_t count, std::byte* out, TileWorkspace& memory) const {
  auto* const result = reinterpret_cast<float*>(out);
  float* tile = memory.tiles[0].data();
  float* spare = memory.tiles[1].data();
  const std::size_t rows = round_up(count, Gemm::kRowStep);
  std::fill(tile + count * gathered_width_, tile + rows * gathered_width_, 0.0F);
  for (const Step& step : steps_) {
    const float* const in = tile;
    if (!step.in_place) std::swap(tile, spare);
    // A product that stores straight to the output hides the cache misses behind its arithmetic.
    if (&step == writes_output_ && rows == count) tile = result;
    step.run(in, rows, tile, memory.steps);
  }
  if (tile != result) store(tile, count, out, memory.steps);
}

void TiledStage::store(const float* tile, std::size_t count, std::byte* out,
                       StepContext& context) const {
  const auto append = [&](const float* values, std::size_t size) {
    if (output_.dtype == DType::kBfloat16) {
      round_to_bfloat16({values, size}, out);
    } else {
      std::memcpy(out, values, size * sizeof(float));
    }
    out += size * size_of(output_.dtype);
  };
  if (output_.kept.empty()) return append(tile, count * output_.width);
  for (std::size_t row = 0; row < count; ++row) {
    append(tile + row * output_.width, output_.width);
    for (const RowLayout::Kept& kept : output_.kept) {
      append(&context.kept[kept.slot][row * kept.width], kept.width);
    }
  }
}

}  // namespace farhop::model
