// A model for typed graphs, as values that are made from one another. Unlike a sequence of
// operations, this shows what an output needs, and what can be computed together.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "farhop/model/architecture.hpp"
#include "farhop/model/schema.hpp"

namespace farhop::model {

using ValueId = std::size_t;

struct Features {};

// The sum of a bias and of each input times its matrix. Without inputs it is a constant.
struct Product {
  std::vector<std::vector<float>> matrices;  // each is outputs x inputs
  std::vector<float> bias;
};

// A row for each node of a type.
struct Value {
  TypeIndex type = kOnlyType;
  std::size_t width = 0;
  // An operation is no Keep, no Join that replaces, and a Linear only if it has groups.
  std::variant<Features, Product, Operation> rule;
  // A Join has the kept row and then the current one. An operation that reads edges has the
  // sources' messages, and for attention then the targets' queries.
  std::vector<ValueId> inputs;

  bool is_features() const { return std::holds_alternative<Features>(rule); }
  Product* product() { return std::get_if<Product>(&rule); }
  const Product* product() const { return std::get_if<Product>(&rule); }
  template <class Kind>
  const Kind* operation() const {
    return std::get_if<Kind>(std::get_if<Operation>(&rule));
  }
  bool reads_edges() const {
    return operation<Aggregate>() != nullptr || operation<Attention>() != nullptr;
  }
  // These two are for a value that reads edges.
  TypeIndex edge_type() const;
  void set_edge_type(TypeIndex index);
};

struct Dataflow {
  struct Output {
    ValueId value = 0;
    float threshold = 0;  // see threshold_of
  };

  std::vector<Value> values;  // each after its inputs
  std::map<TypeIndex, Output> outputs;
  std::size_t layers = 0;  // the most convolutions on a way to an output

  ValueId add(Value value);
  // For each value, how many times it is an input or an output.
  std::vector<std::size_t> uses() const;
  // Drops the values that no output needs.
  void prune();
  Needs needs() const;
};

// Operations that mix the rows of two types other than along edges are an InputError.
Dataflow dataflow_of(const Architecture& model, const Schema& schema);

}  // namespace farhop::model
