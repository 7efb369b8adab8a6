#include "farhop/engine/walk_arrays.hpp"

namespace farhop::engine {

WalkArrays::WalkArrays(const sample::Source& source, const sample::AllOptions& options)
    : options_{options}, walker_{source}, rows_{WalkIds{source.store(), options}} {}

std::span<const BatchArray> WalkArrays::walk(std::span<const NodeId> seeds, sample::BatchKey key,
                                             std::span<const CarriedValues> carried) {
  const std::uint64_t width = options_.walk.length + 1;
  nodes_.clear();
  steps_.clear();
  for (std::span rest = rows_.of(walker_.walk(seeds, options_.sampling, options_.walk, key));
       !rest.empty(); rest = rest.subspan(width + 1)) {
    steps_.push_back(rest.front());
    nodes_.insert(nodes_.end(), rest.begin() + 1, rest.begin() + 1 + width);
  }
  arrays_ = {{.name = "walks", .shape = {steps_.size(), width}, .ready = bytes_of(nodes_)},
             {.name = "steps", .shape = {steps_.size()}, .ready = bytes_of(steps_)}};
  if (rows_.ids().is_text())
    arrays_.front().texts = [this] { return rows_.ids().texts_of(nodes_); };
  for (const CarriedValues& values : carried) arrays_.push_back(array_of(values));
  return arrays_;
}

}  // namespace farhop::engine
