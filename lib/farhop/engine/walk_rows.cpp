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

TextIds WalkRows::texts_of(const store::IdMap& ids, std::span<const std::int64_t> nodes) {
  std::vector<NodeId> known(nodes.size());
  std::ranges::replace_copy(nodes, known.begin(), kDeadEnd, nodes.front());
  TextIds texts = std::get<TextIds>(ids.ids_of(known));
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i] == kDeadEnd) texts[i].clear();
  }
  return texts;
}

std::span<const std::int64_t> WalkRows::of(std::span<const NodeId> walks) {
  // The start stands in for the count of steps and for dead ends, so that one fetch fills the rows.
  const std::size_t width = length_ + 1;
  const std::size_t count = walks.size() / width;
  reuse(nodes_, count * (width + 1));
  for (std::size_t i = 0; i < count; ++i) {
    const std::span walk = walks.subspan(i * width, width);
    nodes_[i * (width + 1)] = walk[0];
    std::ranges::replace_copy(walk, &nodes_[i * (width + 1) + 1], kNoNode, walk[0]);
  }
  reuse(rows_, nodes_.size());
  if (ids_.is_text()) {
    std::ranges::copy(nodes_, rows_.begin());
  } else {
    fetch_.start(ids_.integer_ids(), nodes_).copy_to(std::span{rows_});
  }
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t missing = std::ranges::count(walks.subspan(i * width, width), kNoNode);
    const std::span row = std::span{rows_}.subspan(i * (width + 1), width + 1);
    row[0] = static_cast<std::int64_t>(length_ - missing);
    std::ranges::fill(row.last(missing), kDeadEnd);
  }
  return rows_;
}

}  // namespace farhop::engine
