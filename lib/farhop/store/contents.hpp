#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "farhop/shard/manifest.hpp"

namespace farhop::store {

struct NewTensor {
  static constexpr std::uint64_t kWidest = 1 << 16;

  std::string name;
  std::uint64_t width = 0;
};

// What a job has a Store load.
struct Contents {
  bool edges = true;
  bool out_edges = false;
  std::vector<shard::TensorInfo> tensors;
  // Whether the saved ones among them may be pushed to.
  bool saved_are_writable = false;
  // Writable tensors of zeros. Check their names with Shards::check_new_name first.
  std::vector<NewTensor> new_tensors;
  // What the caller will allocate for each node, in-edge and out-edge, so that too little memory
  // shows before loading.
  std::uint64_t later_node_bytes = 0;
  std::uint64_t later_in_edge_bytes = 0;
  std::uint64_t later_out_edge_bytes = 0;

  // Unless it has that tensor already.
  void add(const shard::TensorInfo& tensor) {
    if (std::ranges::count(tensors, tensor.name, &shard::TensorInfo::name) == 0) {
      tensors.push_back(tensor);
    }
  }
};

}  // namespace farhop::store
