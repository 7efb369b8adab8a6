// A forked child has its parent's memory, but none of its threads and no share in MPI.
#pragma once

namespace farhop::rma {

// From here on, the children of this process know that they are forked.
void watch_for_forks();
bool is_forked();
void refuse_after_fork();

}  // namespace farhop::rma
