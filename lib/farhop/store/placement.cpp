#include "farhop/store/placement.hpp"

#include <algorithm>
#include <numeric>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/core/text.hpp"

namespace farhop::store {
namespace {

// Cuts the items into at most `runs` runs of similar weight, none empty. Returns their lengths.
std::vector<std::size_t> even_runs(std::span<const std::uint64_t> weights, std::size_t runs) {
  std::vector<std::size_t> lengths;
  std::uint64_t left = std::reduce(weights.begin(), weights.end(), std::uint64_t{0});
  for (runs = std::min(runs, weights.size()); runs > 0; --runs) {
    std::size_t length = 1;
    std::uint64_t weight = weights[0];
    while (weights.size() - length >= runs &&
           (runs == 1 || weight + weights[length] / 2 <= left / runs)) {
      weight += weights[length++];
    }
    lengths.push_back(length);
    weights = weights.subspan(length);
    left -= weight;
  }
  return lengths;
}

}  // namespace

std::vector<std::vector<int>> eligible_ranks(std::span<const rma::Host> hosts, Holders limits) {
  if (std::cmp_greater(limits.hosts, hosts.size())) {
    reject("{} is {}, but the job has {}. Lower it, or start more hosts.",
           option_name("store_hosts"), limits.hosts, counted(hosts.size(), "host"));
  }
  if (limits.hosts > 0) hosts = hosts.first(limits.hosts);
  std::size_t available = 0;
  for (const rma::Host& host : hosts) available += host.ranks.size();
  if (std::cmp_greater(limits.ranks, available)) {
    reject("{} is {}, but only {} can hold shards. Lower it, or start more ranks.",
           option_name("store_ranks"), limits.ranks, counted(available, "rank"));
  }
  std::size_t wanted = limits.ranks > 0 ? limits.ranks : available;
  std::vector<std::vector<int>> eligible(std::min(hosts.size(), wanted));
  for (std::size_t turn = 0; wanted > 0; ++turn) {
    for (std::size_t host = 0; host < eligible.size() && wanted > 0; ++host) {
      if (turn >= hosts[host].ranks.size()) continue;
      eligible[host].push_back(hosts[host].ranks[turn]);
      --wanted;
    }
  }
  return eligible;
}

std::vector<int> place_parts(std::span<const std::uint64_t> part_bytes,
                             std::span<const std::vector<int>> eligible) {
  std::vector<int> owners;
  const std::vector<std::size_t> per_host = even_runs(part_bytes, eligible.size());
  for (std::size_t host = 0; host < per_host.size(); ++host) {
    const std::vector<std::size_t> per_rank =
        even_runs(part_bytes.subspan(owners.size(), per_host[host]), eligible[host].size());
    for (std::size_t i = 0; i < per_rank.size(); ++i) {
      owners.insert(owners.end(), per_rank[i], eligible[host][i]);
    }
  }
  return owners;
}

}  // namespace farhop::store
