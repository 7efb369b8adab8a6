#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "farhop/shard/manifest.hpp"

namespace farhop::store {

struct NewTensor {
  static constexpr std::uint64_t kWidest = 1 << 16;

  std::string name;
  std::uint64_t width = 0;
  TypeIndex type = kOnlyType;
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
  // Edge types whose lists are left out. Samplers draw nothing from them.
  std::set<TypeIndex> unused_edge_types;
  // What the caller will allocate for each node, in-edge and out-edge of a type, so that too little
  // memory shows before loading.
  std::map<TypeIndex, std::uint64_t> later_node_bytes;
  std::map<TypeIndex, std::uint64_t> later_in_edge_bytes;
  std::map<TypeIndex, std::uint64_t> later_out_edge_bytes;

  // Unless it has that tensor already.
  void add(const shard::TensorInfo& tensor) {
    if (std::ranges::none_of(tensors, [&](const auto& other) { return other.is(tensor); })) {
      tensors.push_back(tensor);
    }
  }
};

}  // namespace farhop::store
