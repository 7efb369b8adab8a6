#pragma once

#include "farhop/io/npy.hpp"
#include "partition/input/edge_list.hpp"

namespace farhop::partition {

// Whether under 1 in 50 of the edges have a reverse, going by a sample. Loops don't count.
bool lacks_reverses(const EdgeList& edges, int threads);

// The edges of the input that have a reverse in it, but none with the same rows of `tensors`.
std::uint64_t count_unlike_reverses(const EdgeList& edges,
                                    std::span<const io::NpyFile* const> tensors, int threads);

}  // namespace farhop::partition
