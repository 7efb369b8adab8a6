#include "farhop/model/reorder.hpp"

#include <algorithm>
#include <utility>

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

bool pays_to_multiply_first(const Aggregate& aggregate, std::size_t outputs, Workload workload,
                            bool reads_features, RowTypes types) {
  if (!commutes_with_product(aggregate.reduction)) return false;
  const std::size_t value_bytes = size_of(reads_features ? types.features : types.hidden);
  if (outputs * size_of(types.hidden) >= aggregate.width * value_bytes) return false;
  if (workload == Workload::kWholeGraph) return true;
  // In a batch, multiplying first means multiplying every source instead of every target.
  return !reads_features && parts_of(aggregate) * outputs <= kCheapOutputs;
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
    if (aggregate == nullptr || linear == nullptr ||
        !pays_to_multiply_first(*aggregate, linear->outputs, workload, std::ranges::all_of(result, is_keep),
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

Dataflow reorder(Dataflow flow, Workload workload, std::span<const DType> features, DType hidden) {
  const std::vector<std::size_t> uses = flow.uses();
  std::vector<Value> values = std::exchange(flow.values, {});
  std::vector<ValueId> moved(values.size());
  for (ValueId id = 0; id < values.size(); ++id) {
    Value& value = values[id];
    const TypeIndex type = value.type;
    const std::size_t width = value.width;
    std::vector<ValueId> terms;  // taken out of a product, to be added to the rest
    for (std::size_t i = value.inputs.size(); i-- > 0;) {
      const bool is_free = value.product() != nullptr && uses[value.inputs[i]] == 1;
      const Value& input = flow.values[value.inputs[i] = moved[value.inputs[i]]];
      if (!is_free || input.operation<Aggregate>() == nullptr) continue;
      Aggregate aggregate = *input.operation<Aggregate>();
      const ValueId source = input.inputs[0];
      const TypeIndex source_type = flow.values[source].type;
      if (!pays_to_multiply_first(aggregate, width, workload, flow.values[source].is_features(),
                                  {features[source_type], hidden})) {
        continue;
      }
      std::vector<std::vector<float>>& matrices = value.product()->matrices;
      const Product first{{std::move(matrices[i])}, std::vector<float>(width)};
      matrices.erase(matrices.begin() + i);
      value.inputs.erase(value.inputs.begin() + i);
      const ValueId message = flow.add({source_type, width, first, {source}});
      aggregate.width = width;
      terms.push_back(flow.add({type, width, Operation{aggregate}, {message}}));
    }
    moved[id] = flow.add(std::move(value));
    for (const ValueId term : terms) {
      moved[id] = flow.add({type, width, Operation{Join{Join::kAdd, 0, width}}, {term, moved[id]}});
    }
  }
  for (auto& [type, output] : flow.outputs) output.value = moved[output.value];
  flow.prune();
  return flow;
}

}  // namespace farhop::model
