#pragma once

#include <string>
#include <vector>

#include "farhop/model/description.hpp"
#include "farhop/model/weights.hpp"

namespace farhop::model {

struct StockModel {
  Description description;
  std::vector<std::string> assumptions;  // besides those of its items
};

// The layers of the model from torch_geometric.nn.models that has these keys. `activation` is that
// of --activation, or empty. Keys that fit no such model, or two that differ, are an InputError.
StockModel recognize_stock_model(const Weights& weights, const std::string& activation);

}  // namespace farhop::model
