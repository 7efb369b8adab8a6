#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "farhop/shard/manifest.hpp"

namespace farhop::store {

// The memory that a job's tables take, part by part, from the manifest alone.
class Footprint {
 public:
  // `node_bytes` are for tables that the job makes itself, with a row for each node.
  Footprint(const shard::Manifest& manifest, bool edges, std::span<const shard::TensorInfo> tensors,
            std::uint64_t node_bytes = 0);

  std::uint64_t of_part(std::size_t part) const { return needs_[part]; }
  std::uint64_t on_fullest_of(std::size_t hosts) const;
  // A sentence on how many hosts with that much room would do.
  std::string hosts_for(std::uint64_t room) const;

 private:
  std::vector<std::uint64_t> stored_;
  std::vector<std::uint64_t> needs_;
};

// What each part weighs when the parts are placed: all its arrays, whichever a job loads.
std::vector<std::uint64_t> stored_bytes(const shard::Manifest& manifest);

}  // namespace farhop::store
