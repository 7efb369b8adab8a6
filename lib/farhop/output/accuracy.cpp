#include "farhop/output/accuracy.hpp"

#include <algorithm>
#include <cmath>

namespace farhop::output {
namespace {

// The chance that a positive scores higher than a negative, where a tie counts half.
std::optional<double> roc_auc(std::vector<float>& negatives, std::span<const float> positives) {
  const auto is_nan = [](float score) { return std::isnan(score); };
  if (negatives.empty() || positives.empty() || std::ranges::any_of(negatives, is_nan) ||
      std::ranges::any_of(positives, is_nan)) {
    return std::nullopt;
  }
  std::ranges::sort(negatives);
  double wins = 0;
  for (const float score : positives) {
    const auto ties = std::ranges::equal_range(negatives, score);
    wins += static_cast<double>(ties.begin() - negatives.begin()) +
            static_cast<double>(ties.size()) / 2;
  }
  return wins / static_cast<double>(negatives.size()) / static_cast<double>(positives.size());
}

}  // namespace

void AccuracyCounter::add(std::span<const NodeId> nodes, std::span<const float> rows,
                          std::span<const std::int64_t> predictions) {
  if (is_regression_) return;
  store::NodeFetch{}.start(*labels_.table, nodes).for_each([&](std::size_t i, Row row) {
    double label = 0;
    convert(labels_.row.dtype, row, std::span{&label, 1});
    if (std::isnan(label)) return;
    const bool is_whole = label == std::floor(label);
    is_regression_ |= binary_ && (!is_whole || label > 1);
    if (label < 0 || !is_whole || is_regression_) return;
    ++accuracy_.labelled;
    if (label == static_cast<double>(predictions[i])) ++accuracy_.correct;
    if (binary_) scores_[label == 0 ? 0 : 1].push_back(rows[i]);
  });
}

std::optional<Accuracy> AccuracyCounter::finish() {
  if (is_regression_ || accuracy_.labelled == 0) return std::nullopt;
  accuracy_.roc_auc = roc_auc(scores_[0], scores_[1]);
  return accuracy_;
}

}  // namespace farhop::output
