// How a command under a launcher starts and ends.
#pragma once

#include "command.hpp"
#include "farhop/output/report.hpp"

namespace farhop::app {

// Collective. Refuses ranks that were given different commands or options, and an output that is
// also an input. Sets the timeout.
void join_job(rma::Cluster& cluster, const Command& command, const Arguments& arguments);

// Has rank 0 say how the job ended, and returns the exit status. `verb` is such as "sampled".
int conclude(const Arguments& arguments, const rma::Cluster& cluster, const output::Report& report,
             std::string_view verb);

}  // namespace farhop::app
