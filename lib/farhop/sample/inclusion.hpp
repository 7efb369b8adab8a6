// How likely each node is to be in a batch: the vertex-inclusion analysis of SALIENT++ (Kaler et
// al., MLSys 2023). Probabilities spread from the seeds along in-edges, hop by hop, each edge being
// taken with the chance that the fanout gives it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "farhop/store/graph.hpp"

namespace farhop::sample {

// For the nodes that were reached, and for one batch.
struct Inclusion {
  Buffer<NodeId> nodes;
  std::vector<float> included;         // the chance of being in it
  std::vector<float> expanded;         // the chance of having its in-edges drawn from
  std::vector<float> draws;            // the expected number of those draws
  std::vector<std::uint32_t> degrees;  // known where `expanded` isn't zero
};

// Each entry of `seeds` is in a batch with `seed_chance`. A hop spreads from its likeliest nodes
// over at most `most_edges`, which bounds time and memory.
Inclusion analyse_inclusion(const store::Graph& graph, std::span<const NodeId> seeds,
                            float seed_chance, std::span<const std::int64_t> fanout,
                            std::uint64_t most_edges);

// The items with the highest positive scores whose costs fit in the budget, in ascending order.
// Scores within 1% of each other may count as equal.
std::vector<std::uint32_t> best_within(std::span<const float> scores,
                                       std::span<const std::uint64_t> costs, std::uint64_t budget);

}  // namespace farhop::sample
