#include "farhop/sample/links.hpp"

#include <numeric>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/sample/edge_picker.hpp"

namespace farhop::sample {
namespace {

constexpr int kMostTries = 1000;

}  // namespace

std::span<const NodeId> LinkEnds::of(const Query& links, const Options& options,
                                     std::uint64_t key) {
  const std::size_t given = links.nodes.size();
  const std::size_t count = given * (options.negatives + 1);
  check_edge_count(count - given, options);
  ends_.resize(2 * count);
  std::ranges::copy(links.nodes, ends_.begin());
  std::ranges::copy(links.targets, ends_.begin() + count);
  pending_.resize(count - given);
  std::iota(pending_.begin(), pending_.end(), given);
  Random random{key};
  for (int tries = 0; !pending_.empty(); ++tries) {
    if (tries == kMostTries) {
      reject("nearly every pair of nodes is an edge, so no negative was found. Leave out {}.",
             option_name("strict_negatives"));
    }
    draw_pending(random);
    options.strict_negatives ? keep_real_edges_pending() : pending_.clear();
  }
  return ends_;
}

void LinkEnds::draw_pending(Random& random) {
  // By their places in the input, which no partitioning changes.
  const store::Table& nodes = source_.store().ids().input_order();
  input_rows_.resize(2 * pending_.size());
  for (NodeId& row : input_rows_) row = static_cast<NodeId>(random.below(nodes.end_row()));
  fetch_.start(nodes, input_rows_).for_each([&](std::size_t i, Row node) {
    ends_[pending_[i / 2] + i % 2 * ends_.size() / 2] = *reinterpret_cast<const NodeId*>(node);
  });
}

void LinkEnds::keep_real_edges_pending() {
  const Lists& lists = source_.lists(store::Side::kIn);
  targets_.clear();
  for (const std::size_t link : pending_) targets_.push_back(ends_[ends_.size() / 2 + link]);
  search_.clear();
  fetch_.start(lists.graph->nodes(), targets_).for_each([&](std::size_t i, Row list) {
    search_.add(*reinterpret_cast<const store::NodeRecord*>(list), ends_[pending_[i]]);
  });
  search_.run(lists);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < pending_.size(); ++i) {
    if (!search_.found(i).empty()) pending_[kept++] = pending_[i];
  }
  pending_.resize(kept);
}

void Exclusion::set(const Query& links, Exclude which) {
  auto& [in, out] = pairs_;
  in.clear();
  out.clear();
  const auto add = [&](NodeId source, NodeId target) {
    in.emplace_back(target, source);
    out.emplace_back(source, target);
  };
  for (std::size_t i = 0; which != Exclude::kNone && i < links.targets.size(); ++i) {
    add(links.nodes[i], links.targets[i]);
    if (which == Exclude::kLinksAndReverses) add(links.targets[i], links.nodes[i]);
  }
  std::ranges::sort(in);
  std::ranges::sort(out);
}

std::span<const Exclusion::Pair> Exclusion::of(NodeId node, store::Side side) const {
  return std::ranges::equal_range(pairs_[static_cast<std::size_t>(side)], node, {}, &Pair::first);
}

}  // namespace farhop::sample
