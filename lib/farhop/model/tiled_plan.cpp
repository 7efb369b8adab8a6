#include "farhop/model/tiled_plan.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "farhop/model/tiled_stage.hpp"

namespace farhop::model {
namespace {

using Operations = std::span<const Operation>;

// The width of each slot that these operations read before they fill it.
std::map<std::size_t, std::size_t> slots_needed(Operations operations) {
  std::map<std::size_t, std::size_t> widths;
  for (auto next = operations.rbegin(); next != operations.rend(); ++next) {
    if (const auto* join = std::get_if<Join>(&*next)) widths[join->slot] = join->width;
    if (const auto* keep = std::get_if<Keep>(&*next)) widths.erase(keep->slot);
  }
  return widths;
}

std::vector<Operation> without_unread_keeps(Operations operations) {
  std::vector<Operation> result;
  for (std::size_t i = 0; i < operations.size(); ++i) {
    const auto* keep = std::get_if<Keep>(&operations[i]);
    if (keep == nullptr || slots_needed(operations.subspan(i + 1)).contains(keep->slot)) {
      result.push_back(operations[i]);
    }
  }
  return result;
}

// A stage leaves its last Keeps to the next one, which finds their values in its input.
std::size_t first_stage_size(Operations operations) {
  std::size_t size = 1;
  while (size < operations.size() && !reads_edges(operations[size])) ++size;
  while (std::holds_alternative<Keep>(operations[size - 1])) --size;
  return size;
}

class TiledPlan final : public Plan {
 public:
  TiledPlan(Operations rest, RowTypes types, std::size_t input_width) {
    RowLayout input{types.features, input_width};
    while (!rest.empty()) {
      for (; const auto* keep = std::get_if<Keep>(&rest.front()); rest = rest.subspan(1)) {
        input.kept.push_back({keep->slot, 0, input.width});
      }
      const Operations own = rest.first(first_stage_size(rest));
      rest = rest.subspan(own.size());

      RowLayout output{rest.empty() ? DType::kFloat32 : types.hidden, input.width};
      for (const Operation& operation : own) output.width = width_after(operation, output.width);
      std::size_t end = output.width;
      for (const auto& [slot, width] : slots_needed(rest)) {
        output.kept.push_back({slot, end, width});
        end += width;
      }
      auto stage = std::make_unique<TiledStage>(input, own, output, types.hidden);
      widest_ = std::max(widest_, stage->widest());
      stages_.push_back(std::move(stage));
      input = output;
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

std::unique_ptr<Plan> make_tiled_plan(Operations operations, RowTypes types,
                                      std::size_t input_width) {
  return std::make_unique<TiledPlan>(without_unread_keeps(operations), types, input_width);
}

}  // namespace farhop::model
