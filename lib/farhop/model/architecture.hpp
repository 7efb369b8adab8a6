// What a model computes, as a sequence of operations on each node's row.
#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "farhop/core/dtype.hpp"

namespace farhop::model {

enum class Reduction {
  kMean,        // zero over no sources
  kNormalized,  // sum(edge_scale * source) + loop_scale * target
};

// What an aggregation does with the target's own row.
enum class Root {
  kDropped,
  kAppended,  // row -> [reduced | row]
  kAdded,     // [message | root] -> reduced + root, where root is the second half of the row
};

// Reduces the first `width` values of the in-neighbours' rows. No other operation reads edges.
struct Aggregate {
  Reduction reduction = Reduction::kMean;
  Root root = Root::kDropped;
  std::size_t width = 0;
};

struct Linear {
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  std::vector<float> weights;  // outputs x inputs, as in PyTorch
  std::vector<float> bias;     // zeros if the model has none
};

struct Bias {
  std::vector<float> values;
};

struct Relu {};

using Operation = std::variant<Aggregate, Linear, Bias, Relu>;

struct Architecture {
  std::string description;
  std::size_t input_width = 0;
  std::vector<Operation> operations;
};

// What a plan's rows hold.
struct RowTypes {
  DType features = DType::kFloat32;
  DType hidden = DType::kFloat32;  // between stages, and into products: float32 or bfloat16
};

// For std::visit, so that a new operation doesn't compile until every pass handles it.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

// The width of the rows that an operation makes from rows of `width`.
inline std::size_t width_after(const Operation& operation, std::size_t width) {
  return std::visit(Overloaded{
                        [](const Aggregate& aggregate) {
                          return aggregate.width * (aggregate.root == Root::kAppended ? 2 : 1);
                        },
                        [](const Linear& linear) { return linear.outputs; },
                        [&](const Bias&) { return width; },
                        [&](const Relu&) { return width; },
                    },
                    operation);
}

}  // namespace farhop::model
