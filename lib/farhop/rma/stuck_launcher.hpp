// Private to this folder.
#pragma once

namespace farhop::rma {

// After an abort, mpirun waits for ever for a daemon that it can't reach, and so holds its
// allocation. If this process's parent is mpirun, this leaves a watcher that
// ends it unless it ends by itself within a few seconds.
void end_launcher_if_stuck();

}  // namespace farhop::rma
