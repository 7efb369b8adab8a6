#include "farhop/engine/link_times.hpp"

#include "farhop/sample/time_doubts.hpp"

namespace farhop::engine {
namespace {

constexpr std::uint64_t kRunLength = 64;
constexpr std::uint64_t kRuns = sample::kMostLinksToCheck / kRunLength;

}  // namespace

void doubt_link_times(const sample::Source& source, const Seeds& seeds,
                      const sample::Options& options, const Notify& warn) {
  if (!seeds.are_links() || options.time.empty()) return;
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  std::vector<sample::Key> times;
  Seeds::Reader reader{seeds};
  const std::uint64_t step = std::max(kRunLength, divide_up(seeds.size(), kRuns));
  for (std::uint64_t first = 0; first < seeds.size(); first += step) {
    const sample::Query some = reader.given(first, kRunLength);
    sources.insert(sources.end(), some.nodes.begin(), some.nodes.end());
    targets.insert(targets.end(), some.targets.begin(), some.targets.end());
    times.insert(times.end(), some.times.begin(), some.times.end());
  }
  const sample::Query links{.nodes = sources, .targets = targets, .times = times};
  if (!sample::may_reveal_links(links, options)) return;
  sample::NeighborSampler sampler{source};
  sample::doubt_link_times(sampler, source, links, options, warn);
}

}  // namespace farhop::engine
