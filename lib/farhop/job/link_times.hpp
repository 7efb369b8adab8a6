#pragma once

#include "farhop/job/run.hpp"
#include "farhop/job/seeds.hpp"
#include "farhop/sample/source.hpp"

namespace farhop::job {

// Collective. As sample::doubt_link_times, for links from all over the list.
void doubt_link_times(const Run& run, const sample::Source& source, const Seeds& seeds,
                      const sample::Options& options);

}  // namespace farhop::job
