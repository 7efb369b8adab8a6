#pragma once

#include "farhop/engine/seeds.hpp"
#include "farhop/sample/source.hpp"

namespace farhop::engine {

// As sample::doubt_link_times, for links from all over the list.
void doubt_link_times(const sample::Source& source, const Seeds& seeds,
                      const sample::Options& options, const Notify& warn);

}  // namespace farhop::engine
