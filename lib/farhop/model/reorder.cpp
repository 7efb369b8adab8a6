#include "farhop/model/reorder.hpp"

#include <algorithm>

namespace farhop::model {
namespace {

// A product this narrow is one vector operation for each input, about the cost of storing the
// wide row and gathering it again.
constexpr std::size_t kCheapOutputs = 16;

std::size_t parts_of(const Aggregate& aggregate) {
  return aggregate.root == Root::kAppended ? 2 : 1;
}

bool is_keep(const Operation& operation) { return std::holds_alternative<Keep>(operation); }

bool commutes_with_product(Reduction reduction) {
  switch (reduction) {
    case Reduction::kMean:
    case Reduction::kSum:
    case Reduction::kNormalized:
      return true;
    case Reduction::kMax:
      return false;
  }
  return false;
}

bool pays_to_multiply_first(const Aggregate& aggregate, const Linear& linear, Workload workload,
                            bool reads_features, RowTypes types) {
  const std::size_t value_bytes = size_of(reads_features ? types.features : types.hidden);
  if (linear.outputs * size_of(types.hidden) >= aggregate.width * value_bytes) return false;
  if (workload == Workload::kWholeGraph) return true;
  // In a batch, multiplying first means multiplying every source instead of every target.
  return !reads_features && parts_of(aggregate) * linear.outputs <= kCheapOutputs;
}

// Turns the matrices for [reduced | row] from side by side to one above the other.
Linear stacked(const Linear& linear, std::size_t parts) {
  Linear result{.inputs = linear.inputs / parts, .outputs = linear.outputs * parts};
  result.weights.resize(linear.weights.size());
  result.bias.resize(result.outputs);
  for (std::size_t part = 0; part < parts; ++part) {
    for (std::size_t row = 0; row < linear.outputs; ++row) {
      std::copy_n(&linear.weights[(row * parts + part) * result.inputs], result.inputs,
                  &result.weights[(part * linear.outputs + row) * result.inputs]);
    }
  }
  return result;
}

}  // namespace

std::vector<Operation> reorder(std::span<const Operation> operations, Workload workload,
                               RowTypes types) {
  std::vector<Operation> result;
  for (std::size_t i = 0; i < operations.size(); ++i) {
    const auto* aggregate = std::get_if<Aggregate>(&operations[i]);
    const auto* linear =
        i + 1 < operations.size() ? std::get_if<Linear>(&operations[i + 1]) : nullptr;
    if (aggregate == nullptr || linear == nullptr || !commutes_with_product(aggregate->reduction) ||
        !pays_to_multiply_first(*aggregate, *linear, workload, std::ranges::all_of(result, is_keep),
                                types)) {
      result.push_back(operations[i]);
      continue;
    }
    const std::size_t parts = parts_of(*aggregate);
    result.emplace_back(stacked(*linear, parts));
    result.emplace_back(Aggregate{aggregate->reduction, parts == 2 ? Root::kAdded : Root::kDropped,
                                  linear->outputs, aggregate->own_scale, aggregate->weighted});
    result.emplace_back(Affine::adding(linear->bias));
    ++i;
  }
  return result;
}

}  // namespace farhop::model
