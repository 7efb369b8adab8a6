// A model's output rows, and the scores of links.
#pragma once

#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

namespace farhop::engine {

inline std::span<const float> as_floats(std::span<const std::byte> rows) {
  return {reinterpret_cast<const float*>(rows.data()), rows.size() / sizeof(float)};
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

}  // namespace farhop::engine
