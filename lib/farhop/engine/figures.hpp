#pragma once

#include <cstdint>

namespace farhop::engine {

// What one rank has done in a run.
struct RankFigures {
  std::uint64_t threads = 0;
  std::uint64_t batches = 0;
  std::uint64_t sampled_edges = 0;
  std::uint64_t remote_rows = 0;
  std::uint64_t remote_bytes = 0;
  std::uint64_t round_trips = 0;
  std::uint64_t cache_bytes = 0;  // of its host
  std::uint64_t peak_rss_bytes = 0;
  double load_seconds = 0;
  double work_seconds = 0;
};

}  // namespace farhop::engine
