// What a model's output rows stand for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace farhop::job {

// A node's class: the place of its first largest value.
inline std::int64_t prediction_of(std::span<const float> scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

// The dot product for each link, from the rows of all sources followed by those of all targets.
inline std::span<const float> score_links(std::span<const float> ends, std::size_t width,
                                          std::vector<float>& scores) {
  scores.resize(ends.size() / width / 2);
  for (std::size_t link = 0; link < scores.size(); ++link) {
    const std::span source = ends.subspan(link * width, width);
    const float* target = &ends[(scores.size() + link) * width];
    scores[link] =
        static_cast<float>(std::inner_product(source.begin(), source.end(), target, 0.0));
  }
  return scores;
}

}  // namespace farhop::job
