// A synthetic graph with planted communities and a heavy-tailed degree.
#pragma once

#include <cstdint>
#include <string_view>

#include "farhop/core/ids.hpp"
#include "farhop/io/file.hpp"

namespace farhop::partition {

inline constexpr std::string_view kGeneratedEdges = "edges.npy";
inline constexpr std::string_view kGeneratedFeatures = "features.npy";
inline constexpr std::string_view kGeneratedLabels = "labels.npy";

struct GenerateOptions {
  NodeId nodes = 0;
  double average_degree = 0;
  std::uint32_t features = 0;  // with 0, no such file is written
  std::uint32_t communities = 16;
  // The share of edges whose source is drawn from all nodes, not from the target's community.
  double mixing = 0.1;
  std::uint64_t seed = 0;
  int threads = 1;
  io::Path out;
  bool overwrite = false;

  std::uint64_t edges() const;
};

// Publishes the folder `out`. Its bytes don't depend on the number of threads.
void generate_graph(const GenerateOptions& options);

}  // namespace farhop::partition
