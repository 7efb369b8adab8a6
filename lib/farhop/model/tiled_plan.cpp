#include "farhop/model/tiled_plan.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "farhop/model/gemm.hpp"
#include "farhop/model/kernels.hpp"
#include "farhop/model/step.hpp"

namespace farhop::model {
namespace {

struct TileWorkspace final : Workspace {
  explicit TileWorkspace(std::size_t width) {
    for (Buffer<float>& tile : tiles) tile.resize(Gemm::kMaxRows * width);
    sums.block.resize(width);
    sums.total.resize(width);
  }

  std::array<Buffer<float>, 2> tiles;  // a step reads one and writes the other
  Sums sums;
  GemmContext gemm;
};

class TiledStage final : public Stage {
 public:
  TiledStage(const Gather& gather, std::span<const Operation> operations, DType operands,
             DType output)
      : gather_{gather},
        output_{output},
        output_width_{gather.tile_width()},
        widest_{output_width_} {
    for (const Operation& operation : operations) {
      steps_.push_back(make_step(operation, output_width_, operands));
      if (!steps_.back()->in_place()) last_move_ = steps_.back().get();
      output_width_ = width_after(operation, output_width_);
      widest_ = std::max(widest_, output_width_);
    }
  }

  std::size_t output_width() const { return output_width_; }
  std::size_t widest() const { return widest_; }

  EdgeRule edge_rule() const override {
    if (!gather_.aggregate) return EdgeRule::kNone;
    return gather_.aggregate->reduction == Reduction::kNormalized ? EdgeRule::kNormalized
                                                                  : EdgeRule::kAsStored;
  }
  std::size_t message_bytes() const override {
    return gather_.message_width() * size_of(gather_.dtype);
  }
  std::size_t output_bytes() const override { return output_width_ * size_of(output_); }

  void run(const Neighborhoods& nodes, std::byte* out, Workspace& workspace) const override {
    auto& memory = static_cast<TileWorkspace&>(workspace);
    for (std::size_t first = 0; first < nodes.targets.size(); first += Gemm::kMaxRows) {
      const std::size_t count = std::min(Gemm::kMaxRows, nodes.targets.size() - first);
      gather_tile(gather_, nodes, first, count, memory.sums, memory.tiles[0].data());
      transform(count, out + first * output_bytes(), memory);
    }
  }

  void fold_hub(const Neighborhoods& piece, bool first, Workspace& workspace) const override {
    gather_piece(gather_, piece, first, static_cast<TileWorkspace&>(workspace).sums);
  }

  void finish_hub(const Neighborhoods& piece, std::byte* out, Workspace& workspace) const override {
    auto& memory = static_cast<TileWorkspace&>(workspace);
    finish_pieces(gather_, piece, memory.sums, memory.tiles[0].data());
    transform(1, out, memory);
  }

 private:
  // Takes the `count` rows in the first tile through the steps.
  void transform(std::size_t count, std::byte* out, TileWorkspace& memory) const {
    auto* const result = reinterpret_cast<float*>(out);
    float* tile = memory.tiles[0].data();
    float* spare = memory.tiles[1].data();
    const std::size_t rows = round_up(count, Gemm::kRowStep);
    std::fill(tile + count * gather_.tile_width(), tile + rows * gather_.tile_width(), 0.0F);
    for (const auto& step : steps_) {
      const float* const in = tile;
      if (!step->in_place()) std::swap(tile, spare);
      // A product that stores straight to the output hides the cache misses behind its arithmetic.
      if (step.get() == last_move_ && rows == count && output_ == DType::kFloat32) tile = result;
      step->run(in, rows, tile, memory.gemm);
    }
    if (output_ == DType::kBfloat16) {
      round_to_bfloat16({tile, count * output_width_}, out);
    } else if (tile != result) {
      std::copy_n(tile, count * output_width_, result);
    }
  }

  Gather gather_;
  DType output_;
  std::vector<std::unique_ptr<Step>> steps_;
  const Step* last_move_ = nullptr;  // the last step that isn't in place
  std::size_t output_width_;
  std::size_t widest_;
};

class TiledPlan final : public Plan {
 public:
  TiledPlan(std::span<const Operation> operations, RowTypes types, std::size_t input_width) {
    Gather gather{types.features, input_width};
    for (auto next = operations.begin(); next != operations.end();) {
      if (const auto* aggregate = std::get_if<Aggregate>(&*next)) {
        gather.aggregate = *aggregate;
        ++next;
      }
      const auto end = std::find_if(next, operations.end(), [](const Operation& operation) {
        return std::holds_alternative<Aggregate>(operation);
      });
      auto stage =
          std::make_unique<TiledStage>(gather, std::span{next, end}, types.hidden,
                                       end == operations.end() ? DType::kFloat32 : types.hidden);
      gather = {types.hidden, stage->output_width()};
      widest_ = std::max(widest_, stage->widest());
      stages_.push_back(std::move(stage));
      next = end;
    }
  }

  std::span<const std::unique_ptr<Stage>> stages() const override { return stages_; }
  std::unique_ptr<Workspace> make_workspace() const override {
    return std::make_unique<TileWorkspace>(widest_);
  }

 private:
  std::vector<std::unique_ptr<Stage>> stages_;
  std::size_t widest_ = 0;
};

}  // namespace

std::unique_ptr<Plan> make_tiled_plan(std::span<const Operation> operations, RowTypes types,
                                      std::size_t input_width) {
  return std::make_unique<TiledPlan>(operations, types, input_width);
}

}  // namespace farhop::model
