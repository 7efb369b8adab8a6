#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "farhop/rma/cluster.hpp"

namespace farhop::store {

// Limits on who holds shards. Zero is no limit.
struct Holders {
  int ranks = 0;  // taken round-robin over the hosts
  int hosts = 0;
};

// For each host that may hold shards, its ranks that may.
std::vector<std::vector<int>> eligible_ranks(std::span<const rma::Host> hosts, Holders limits);

// The rank that holds each part. Parts are spread evenly by bytes over the hosts, then over each
// host's ranks. Both get runs of consecutive parts, so a host's rows of any table are one range.
std::vector<int> place_parts(std::span<const std::uint64_t> part_bytes,
                             std::span<const std::vector<int>> eligible);

}  // namespace farhop::store
