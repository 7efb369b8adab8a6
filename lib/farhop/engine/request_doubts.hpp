#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "farhop/core/text.hpp"
#include "farhop/engine/batch_forward.hpp"
#include "farhop/sample/time_doubts.hpp"

namespace farhop::engine {

// Checks requests to serve or the library as they come, and warns where a result may be wrong. Each
// kind of warning is given once. Threads share it, and take turns in `warn`.
class RequestDoubts {
 public:
  explicit RequestDoubts(Notify warn) : warn_{std::move(warn)} {}

  // For a request that has a date.
  void check_dates(const sample::Source& source);
  // Before the sampler draws them. Only the first links that come are checked.
  void check_seeds(sample::NeighborSampler& sampler, const sample::Source& source,
                   const sample::Query& seeds, const sample::Options& options);
  // For the rows of the last run of `forward`.
  void check_outputs(const Inference& inference, BatchForward& forward,
                     std::span<const float> rows);

  enum Kind : std::size_t { kDates, kLinks, kNan, kClassNames, kKinds };
  Notify warn_once(Kind kind);

 private:
  Notify warn_;
  std::mutex mutex_;
  std::array<std::atomic<bool>, kKinds> warned_{};
  std::atomic<bool> dates_checked_ = false;
  std::atomic<std::int64_t> links_left_ = sample::kMostLinksToCheck;
};

}  // namespace farhop::engine
