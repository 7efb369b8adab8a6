#include "farhop/model/fuse.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace farhop::model {
namespace {

void add_to(std::vector<float>& sum, const std::vector<float>& more) {
  std::ranges::transform(sum, more, sum.begin(), std::plus{});
}

Value sum_of(Value sum, Value more) {
  Product& product = *sum.product();
  add_to(product.bias, more.product()->bias);
  for (std::size_t i = 0; i < more.inputs.size(); ++i) {
    std::vector<float>& matrix = more.product()->matrices[i];
    if (const auto same = std::ranges::find(sum.inputs, more.inputs[i]); same != sum.inputs.end()) {
      add_to(product.matrices[same - sum.inputs.begin()], matrix);
    } else {
      sum.inputs.push_back(more.inputs[i]);
      product.matrices.push_back(std::move(matrix));
    }
  }
  return sum;
}

Value scaled(Value value, const Affine& affine) {
  Product& product = *value.product();
  for (std::size_t row = 0; row < value.width; ++row) {
    product.bias[row] = product.bias[row] * affine.scale[row] + affine.shift[row];
    for (std::vector<float>& matrix : product.matrices) {
      const std::size_t inputs = matrix.size() / value.width;
      for (std::size_t i = 0; i < inputs; ++i) matrix[row * inputs + i] *= affine.scale[row];
    }
  }
  return value;
}

}  // namespace

void fuse_products(Dataflow& flow) {
  const std::vector<std::size_t> uses = flow.uses();
  const auto is_free = [&](ValueId id) {
    return uses[id] == 1 && flow.values[id].product() != nullptr;
  };
  const auto take = [&](ValueId id) { return std::exchange(flow.values[id], {}); };
  for (Value& value : flow.values) {
    if (!std::ranges::all_of(value.inputs, is_free)) continue;
    if (const auto* affine = value.operation<Affine>()) {
      value = scaled(take(value.inputs[0]), *affine);
    } else if (const auto* join = value.operation<Join>();
               join != nullptr && join->kind == Join::kAdd) {
      value = sum_of(take(value.inputs[0]), take(value.inputs[1]));
    }
  }
  flow.prune();
}

}  // namespace farhop::model
