// SIGUSR1 and SIGTERM as a request to stop, which the program honours when it is ready.
#pragma once

namespace farhop {

// From now on the two signals only set the flag. Call it before MPI starts, so that none is fatal.
void catch_stop_signals();
bool stop_signalled();

}  // namespace farhop
