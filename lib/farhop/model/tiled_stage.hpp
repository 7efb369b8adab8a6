#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "farhop/model/attention.hpp"
#include "farhop/model/gather.hpp"
#include "farhop/model/stage.hpp"
#include "farhop/model/step.hpp"

namespace farhop::model {

// What a stage's input or output rows hold: the current values, then any that a later Join needs.
struct RowLayout {
  struct Kept {
    std::size_t slot = 0;
    std::size_t first = 0;
    std::size_t width = 0;
  };

  DType dtype = DType::kFloat32;
  std::size_t width = 0;  // of the current values
  std::vector<Kept> kept;
};

struct TileWorkspace final : Workspace {
  // For stages that are no wider than this.
  explicit TileWorkspace(std::size_t width);

  std::array<Buffer<float>, 2> tiles;  // a step reads one and writes the other
  Sums sums;
  SoftmaxSums softmax;
  StepContext steps;
};

// Gathers a tile of targets into cache, and takes it through all its other operations there.
class TiledStage final : public Stage {
 public:
  // Only the first operation may read edges. `operands` is as for Gemm.
  TiledStage(RowLayout input, std::span<const Operation> operations, RowLayout output,
             DType operands);

  std::size_t widest() const { return widest_; }

  EdgeRule edge_rule() const override;
  std::size_t message_bytes() const override;
  std::size_t output_bytes() const override { return output_bytes_; }
  void run(const Neighborhoods& nodes, std::byte* out, Workspace& workspace) const override;
  void fold_hub(const Neighborhoods& piece, bool first, Workspace& workspace) const override;
  void finish_hub(const Neighborhoods& piece, std::byte* out, Workspace& workspace) const override;

 private:
  void load_kept(const Neighborhoods& nodes, std::size_t first, std::size_t count,
                 TileWorkspace& memory) const;
  void transform(std::size_t count, std::byte* out, TileWorkspace& memory) const;
  void store(const float* tile, std::size_t count, std::byte* out, StepContext& context) const;

  RowLayout input_;
  RowLayout output_;
  Gather gather_;
  std::optional<Attention> attention_;  // in place of gather_
  std::vector<Step> steps_;
  const Step* writes_output_ = nullptr;  // the step, if any, that can store straight to the output
  std::size_t gathered_width_ = 0;
  std::size_t widest_ = 0;
  std::size_t output_bytes_ = 0;
};

}  // namespace farhop::model
