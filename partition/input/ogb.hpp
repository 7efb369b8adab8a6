// A node-property dataset of the Open Graph Benchmark, as its archive unpacks: raw/ holds gzipped
// tables or .npz files, and split/ the lists of nodes. ogb_typed.hpp has the heterogeneous ones.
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

// A file's name without its endings.
std::string ogb_item(const io::Path& file);
// Whether a file or an array of that name gives edges or counts.
bool is_ogb_structure(std::string item);
// The tensor that a file or an array such as "node-feat" or "node_year" gives, if any.
std::optional<TensorSource> ogb_tensor(std::string item, const io::Path& path);
// The count in an array of an .npz file, which has one for each graph.
std::uint64_t read_ogb_count(const io::Path& archive, const std::string& key,
                             const io::Path& scratch);
// The folders in split/, each with what the names of its masks start with.
std::vector<std::pair<io::Path, std::string>> ogb_split_kinds(const io::Path& dataset);

// Empty if `folder` is no such dataset.
std::optional<OgbFolder> find_ogb_files(const io::Path& folder, const io::Path& scratch);
TensorInput read_split(const TensorSource& split, const NodeIds& nodes, const io::Path& scratch);

}  // namespace farhop::partition
