// Signals as a request to stop, which the program honours when it is ready.
#pragma once

namespace farhop {

// From now on SIGUSR1 and SIGTERM only set the flag. Call it before MPI starts, so that none is
// fatal.
void catch_stop_signals();
// The same for Ctrl-C and a closed terminal, SIGINT and SIGHUP, unless they are ignored, as under
// nohup. A second Ctrl-C ends the process at once.
void catch_terminal_signals();
bool stop_signalled();

}  // namespace farhop
