#include "farhop/model/threshold.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

namespace farhop::model {
namespace {

// For each column, its value at even odds if it was made from a probability. Otherwise it is NaN,
// which arithmetic keeps.
using Odds = std::vector<float>;

constexpr float kEven = 0.5F;

float merged(Join::Kind kind, float one, float other) {
  if (kind == Join::kAdd || std::isnan(one + other)) return one + other;
  if (kind == Join::kMax) return std::max(one, other);
  return one == other ? one : NAN;
}

Odds joined(const Join& join, Odds kept, const Odds& row) {
  kept.resize(join.width, NAN);  // nothing has kept a type's features
  if (join.kind == Join::kPrepend) kept.insert(kept.end(), row.begin(), row.end());
  for (std::size_t i = 0; join.merges() && i < kept.size(); ++i) {
    kept[i] = merged(join.kind, kept[i], row[i]);
  }
  return kept;
}

float activated(Activation::Kind kind, float odds) {
  if (kind == Activation::kSigmoid) return kEven;
  return kind == Activation::kExp ? std::exp(odds) : NAN;
}

float normalized(Normalize::Kind kind) {
  if (kind == Normalize::kSoftmax) return kEven;
  return kind == Normalize::kLogSoftmax ? std::log(kEven) : NAN;
}

}  // namespace

float threshold_of(const Architecture& model, std::optional<std::size_t> slot) {
  std::map<std::size_t, Odds> kept;
  Odds row(model.input_width, NAN);
  for (const Operation& operation : model.operations) {
    const auto forget = [&] { row.assign(width_after(operation, row.size()), NAN); };
    std::visit(Overloaded{
                   [&](const Aggregate&) { forget(); },
                   [&](const Attention&) { forget(); },
                   [&](const Linear&) { forget(); },
                   [&](const Affine& affine) {
                     for (std::size_t i = 0; i < row.size(); ++i) {
                       row[i] = row[i] * affine.scale[i] + affine.shift[i];
                     }
                   },
                   [&](const Activation& activation) {
                     for (float& odds : row) odds = activated(activation.kind, odds);
                   },
                   [&](const Normalize& how) { row.assign(row.size(), normalized(how.kind)); },
                   [&](const Keep& keep) { kept[keep.slot] = row; },
                   [&](const Join& join) { row = joined(join, kept[join.slot], row); },
                   [&](const Select& select) {
                     Odds picked;
                     for (const std::size_t column : select.columns) picked.push_back(row[column]);
                     row = std::move(picked);
                   },
               },
               operation);
  }
  if (slot) row = kept[*slot];
  return row.empty() || std::isnan(row.front()) ? 0 : row.front();
}

}  // namespace farhop::model
