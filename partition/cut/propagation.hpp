// Label propagation that gives the same labels on any number of threads.
//
// A round has a fixed number of steps, and a step takes pages from all over the graph. Threads
// work out each page's moves from the labels as the step found them, and that page's own earlier
// moves. One thread then grants or refuses the moves in order, which keeps size limits exact.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "farhop/core/parallel.hpp"
#include "partition/cut/adjacency.hpp"
#include "partition/cut/tally.hpp"
#include "partition/look_ahead.hpp"

namespace farhop::partition {

// Which vertices are asked for their choice.
enum class Ask {
  kAll,
  kUnsettled,  // those with less than half of their arcs' weight on their own label
};

// The label with the largest sum among those that `allowed` takes, or kNoNode. `key` breaks ties.
template <class Allowed>
NodeId heaviest_label(const Tally& tally, std::uint64_t key, Allowed allowed) {
  const auto heaviest = [&](auto takes) {
    NodeId best = kNoNode;
    __uint128_t best_score = 0;
    tally.for_each([&](NodeId label, std::uint64_t sum) {
      const __uint128_t score = __uint128_t{sum} << 64 | ((label ^ key) * kGoldenRatio);
      if (score > best_score && takes(label)) {
        best = label;
        best_score = score;
      }
    });
    return best;
  };
  // Asking may miss the cache, so at first only the heaviest of all is asked about.
  const NodeId of_all = heaviest([](NodeId) { return true; });
  return of_all == kNoNode || allowed(of_all) ? of_all : heaviest(allowed);
}

// The labels that a page's vertices choose, each seeing the choices of those before it.
template <class Choose>
std::vector<NodeId> choose_labels(const Page& page, std::span<const NodeId> labels, Ask ask,
                                  Choose& choose) {
  const auto own_labels = labels.subspan(page.first, page.lengths.size());
  std::vector<NodeId> chosen(own_labels.begin(), own_labels.end());
  Buffer<NodeId> seen(std::ranges::max(page.lengths));
  const auto weight = [&](std::size_t at) { return page.weights.empty() ? 1 : page.weights[at]; };
  Tally tally;
  for (std::size_t i = 0, start = 0; i < chosen.size(); start += page.lengths[i++]) {
    const std::size_t length = page.lengths[i];
    const NodeId own = chosen[i];
    std::uint64_t at_home = 0;
    std::uint64_t in_all = 0;
    for (std::size_t j = 0; j < length; ++j) {
      look_ahead(labels, page.neighbors, start + j);
      const NodeId neighbor = page.neighbors[start + j];
      const NodeId place = neighbor - page.first;
      const NodeId label = *(place < chosen.size() ? &chosen[place] : &labels[neighbor]);
      seen[j] = label;
      at_home += std::uint64_t{label == own} * weight(start + j);
      in_all += weight(start + j);
    }
    if (ask == Ask::kUnsettled && 2 * at_home >= in_all) continue;
    tally.start(length);
    for (std::size_t j = 0; j < length; ++j) tally.add(seen[j], weight(start + j));
    const NodeId label = choose(static_cast<NodeId>(page.first + i), own, tally);
    if (label != kNoNode) chosen[i] = label;
  }
  return chosen;
}

// One round. choose(vertex, label, tally) runs on many threads and names a label or kNoNode;
// grant(vertex, from, to) runs on one, and says whether the move is made. Returns how many were.
template <class Choose, class Grant>
std::uint64_t propagate(const Adjacency& graph, std::span<NodeId> labels, Ask ask, int threads,
                        Choose choose, Grant grant) {
  constexpr std::size_t kSteps = 16;
  std::uint64_t moved = 0;
  for (std::size_t step = 0; step < std::min(kSteps, graph.pages()); ++step) {
    std::vector<std::pair<NodeId, std::vector<NodeId>>> choices(
        divide_up(graph.pages() - step, kSteps));
    parallel_for(choices.size(), threads, [&](std::size_t i) {
      graph.read(step + i * kSteps, [&](const Page& page) {
        choices[i] = {page.first, choose_labels(page, labels, ask, choose)};
      });
    });
    for (auto& [vertex, chosen] : choices) {
      for (const NodeId label : chosen) {
        if (label != labels[vertex] && grant(vertex, labels[vertex], label)) {
          labels[vertex] = label;
          ++moved;
        }
        ++vertex;
      }
    }
  }
  return moved;
}

}  // namespace farhop::partition
