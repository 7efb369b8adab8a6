#pragma once

#include <cstdint>

#include "farhop/store/table.hpp"

namespace farhop::engine {

// How many batches each rank has if they share the seeds evenly, in batches of at most that size.
// Refuses seeds that are too few for every batch to have one. With `drop_last`, only full batches
// count.
std::uint64_t even_batches(std::uint64_t seeds, int ranks, std::uint64_t batch_size,
                           bool drop_last = false);

// The places of the seeds that `rank` takes. The ranks' shares differ by one seed at most, and
// together have each place once. A rank keeps as many of the places that it has in `preferred` as
// fit its share. `preferred` is empty, or gives every place to some rank.
store::Layout even_share(std::uint64_t seeds, int ranks, int rank, const store::Layout& preferred);

}  // namespace farhop::engine
