#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "farhop/store/contents.hpp"
#include "farhop/store/shards.hpp"

namespace farhop::store {

// The memory that a job's tables take, part by part, from the manifest alone.
class Footprint {
 public:
  Footprint(const shard::Manifest& manifest, const Contents& contents);

  std::uint64_t on_this_host(const Shards& shards) const;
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
