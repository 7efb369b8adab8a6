// A node-property dataset of the Open Graph Benchmark, as its archive unpacks: raw/ holds gzipped
// tables or .npz files, and split/ the lists of nodes.
#pragma once

#include <optional>
#include <vector>

#include "partition/input/tensor_input.hpp"

namespace farhop::partition {

struct OgbFolder {
  io::Path edges;
  io::Path count_file;
  std::uint64_t nodes = 0;
  std::vector<TensorSource> tensors;
  std::vector<TensorSource> splits;  // lists of nodes, each to become a mask
  std::vector<io::Path> unread;
};

// Empty if `folder` is no such dataset.
std::optional<OgbFolder> find_ogb_files(const io::Path& folder, const io::Path& scratch);
TensorInput read_split(const TensorSource& split, const NodeIds& nodes, const io::Path& scratch);

}  // namespace farhop::partition
