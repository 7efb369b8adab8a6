#pragma once

#include <cmath>

namespace farhop::model {

// An edge is scaled by its weight and the factors of both its ends.
struct GcnScales {
  float factor = 1;
  float loop_scale = 1;
};

// Adds up a node's in-edges as PyG's gcn_norm does: its self-loops become exactly one, with the
// weight of the last, or 1 if it has none.
class GcnDegree {
 public:
  void add(bool is_loop, float weight) {
    if (is_loop) {
      loop_ = weight;
    } else {
      others_ += weight;
    }
  }

  GcnScales scales() const {
    const auto degree = static_cast<float>(others_ + loop_);
    const float factor = degree == 0 ? 0 : 1 / std::sqrt(degree);
    return {factor, factor * loop_ * factor};
  }

 private:
  double others_ = 0;
  float loop_ = 1;
};

}  // namespace farhop::model
