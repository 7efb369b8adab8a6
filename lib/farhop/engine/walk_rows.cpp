#include "farhop/engine/walk_rows.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"

namespace farhop::engine {
namespace {

// A thread holds 12 bytes for each step of its batch.
constexpr std::uint64_t kMostBatchSteps = 1 << 26;

}  // namespace

RowType WalkRows::row_type(const sample::WalkOptions& walk) {
  return {DType::kInt64,
          {static_cast<std::uint64_t>(walk.walks), static_cast<std::uint64_t>(walk.length) + 2}};
}

void WalkRows::check_batch_size(std::uint64_t seeds, const sample::WalkOptions& walk) {
  const std::uint64_t steps = row_type(walk).width();
  if (seeds * steps <= kMostBatchSteps) return;
  reject("a batch of these walks is too large. Pass {} {} or less.", option_name("batch_size"),
         kMostBatchSteps / steps);
}

template <class Visit>
void WalkRows::for_each_of(std::size_t map, Visit visit) {
  const std::size_t period = lookups_.size();
  for (std::size_t first = 0; first < rows_.size(); first += ids_.width() + 1) {
    const auto steps = static_cast<std::size_t>(rows_[first]);
    std::int64_t* const nodes = &rows_[first + 1];
    for (std::size_t step = map; step <= steps; step += period) visit(nodes[step]);
  }
}

std::span<const std::int64_t> WalkRows::of(std::span<const NodeId> walks) {
  const std::size_t width = ids_.width();
  reuse(rows_, walks.size() / width * (width + 1));
  for (std::int64_t* row = rows_.data(); !walks.empty(); walks = walks.subspan(width)) {
    const std::span walk = walks.first(width);
    const std::size_t nodes =
        walk.back() != kNoNode ? width : std::ranges::find(walk, kNoNode) - walk.begin();
    *row++ = static_cast<std::int64_t>(nodes) - 1;
    row = std::fill_n(std::copy_n(walk.begin(), nodes, row), width - nodes, kDeadEnd);
  }
  if (ids_.is_text()) return rows_;

  for (std::size_t map = 0; map < lookups_.size(); ++map) {
    Lookup& lookup = lookups_[map];
    reuse(lookup.nodes, rows_.size());
    NodeId* next = lookup.nodes.data();
    for_each_of(map, [&](std::int64_t node) { *next++ = static_cast<NodeId>(node); });
    lookup.nodes.resize(next - lookup.nodes.data());
    lookup.fetch.start(ids_.maps()[map]->integer_ids(), lookup.nodes);
  }
  for (std::size_t map = 0; map < lookups_.size(); ++map) {
    Lookup& lookup = lookups_[map];
    reuse(lookup.ids, lookup.nodes.size());
    lookup.fetch.copy_to(std::span{lookup.ids});
    for_each_of(map, [next = lookup.ids.data()](std::int64_t& node) mutable { node = *next++; });
  }
  return rows_;
}

}  // namespace farhop::engine
