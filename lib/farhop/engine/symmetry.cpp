#include "farhop/engine/symmetry.hpp"

#include <atomic>

#include "farhop/core/random.hpp"

namespace farhop::engine {

// Sums a hash of each edge less that of its reverse, which cancel only in pairs.
bool is_symmetric(const store::Store& store) {
  const store::Graph& graph = *store.lists(kOnlyType);
  std::atomic<std::uint64_t> own = 0;
  store.shards().for_own_parts([&](std::size_t part) {
    graph.with_entry_type([&]<class Entry>(Entry) {
      const Entry* entry = graph.edges().part<const Entry>(part).data();
      std::uint64_t node = graph.nodes().parts()[part].first;
      std::uint64_t sum = 0;
      for (const store::NodeRecord& list : graph.nodes().part<const store::NodeRecord>(part)) {
        for (const Entry* end = entry + list.degree; entry < end; ++entry) {
          const std::uint64_t source = entry->source;
          sum += mix(source << 32 | node) - mix(node << 32 | source);
        }
        ++node;
      }
      own += sum;
    });
  });
  std::uint64_t total = 0;
  for (const auto sum : store.shards().cluster().all_gather_values(own.load())) total += sum;
  return total == 0;
}

}  // namespace farhop::engine
