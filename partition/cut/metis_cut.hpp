#pragma once

#include <cstdint>
#include <limits>

#include "partition/cut/level.hpp"

namespace farhop::partition {

// Debian's METIS counts vertices, arcs and their weights in 32 bits, and sees an edge as two arcs.
inline constexpr std::uint64_t kMetisLimit = std::numeric_limits<std::int32_t>::max() / 2;

// A k-way cut that balances each kind of load. A graph of more than `most_arcs` is thinned to about
// that many, and weights are scaled to fit. Needs at least two parts, and more vertices than parts.
// A part may come back empty. Not for several threads at once.
Buffer<PartId> metis_cut(const Level& level, PartId parts, std::uint64_t most_arcs,
                         std::uint64_t seed);

}  // namespace farhop::partition
