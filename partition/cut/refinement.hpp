#pragma once

#include <cstdint>
#include <span>

#include "partition/cut/level.hpp"

namespace farhop::partition {

// Moves vertices out of parts that are more than 3% above the mean in some kind of load, as far as
// that helps, and then to the parts that most of their arcs lead to, within that bound.
void refine(const Level& level, std::span<PartId> part_of, PartId parts, std::uint64_t key,
            int threads);

}  // namespace farhop::partition
