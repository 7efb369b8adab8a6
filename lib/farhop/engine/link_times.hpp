#pragma once

#include "farhop/engine/seeds.hpp"
#include "farhop/sample/source.hpp"

namespace farhop::engine {

// Warns if links are sampled at times that leave them in their own subgraphs. It checks some runs
// of links, spaced evenly over the list.
void doubt_link_times(const sample::Source& source, const Seeds& seeds,
                      const sample::Options& options, const Notify& warn);

}  // namespace farhop::engine
