#include "farhop/engine/request_doubts.hpp"

#include <algorithm>

namespace farhop::engine {

void RequestDoubts::check_dates(const sample::Source& source) {
  if (source.times() == nullptr || dates_checked_.exchange(true)) return;
  sample::doubt_dates(*source.times(), warn_once(kDates));
}

void RequestDoubts::check_seeds(sample::NeighborSampler& sampler, const sample::Source& source,
                                const sample::Query& seeds, const sample::Options& options) {
  if (!sample::may_reveal_links(seeds, options) || warned_[kLinks] || links_left_ <= 0) return;
  const std::int64_t count =
      std::min<std::int64_t>(std::ssize(seeds.nodes), sample::kMostLinksToCheck);
  links_left_ -= count;
  const sample::Query first{.nodes = seeds.nodes.first(count),
                            .targets = seeds.targets.first(count),
                            .times = seeds.times.first(count)};
  sample::doubt_link_times(sampler, source, first, options, warn_once(kLinks));
}

void RequestDoubts::check_outputs(const Inference& inference, BatchForward& forward,
                                  std::span<const float> rows) {
  if (warned_[kNan]) return;
  const std::size_t width = forward.output_width();
  if (const std::uint64_t count = count_nan_rows(rows, width); count != 0) {
    warn_once(kNan)(nan_warning(count, rows.size() / width, forward.nan_causes(), inference));
  }
}

Notify RequestDoubts::warn_once(Kind kind) {
  return [this, kind](const std::string& line) {
    if (warned_[kind].exchange(true)) return;
    const std::scoped_lock lock{mutex_};
    warn_(line);
  };
}

}  // namespace farhop::engine
