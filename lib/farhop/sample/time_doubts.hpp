// Checks on times that are valid but likely not what the user means. Each may call `warn`, once.
#pragma once

#include "farhop/core/text.hpp"
#include "farhop/sample/neighbor_sampler.hpp"

namespace farhop::sample {

// For a time that was given as a date: the tensor's must then look like Unix seconds.
void doubt_dates(const Times& times, const Notify& warn);
// For a time that was given as a number: 20210215 is likely a date if the tensor has Unix seconds.
void doubt_number(const Times& times, Time time, const Notify& warn);
// Whichever of those fits the options' `before`, if they have one.
void doubt_before(const store::Store& store, const Options& options, const Notify& warn);

// Whether these seeds are links whose subgraphs could hold the links themselves at their own time.
bool may_reveal_links(const Query& seeds, const Options& options);
// Draws the latest edges of such links' ends, to see whether they do. It replaces the sampler's
// batch.
void doubt_link_times(NeighborSampler& sampler, const Source& source, const Query& links,
                      const Options& options, const Notify& warn);

// How many links are worth that check.
inline constexpr std::int64_t kMostLinksToCheck = 1024;

}  // namespace farhop::sample
