// Sharing MPI with an application that has started it. own_mpi.hpp is the application's side.
#pragma once

namespace farhop {
struct Communicator;
}

namespace farhop::rma {

// Refuses a communicator that can't be used, or an MPI that was not started as farhop needs it.
void check_application(const Communicator& communicator);
// Refuses to start an MPI that has been started before.
void refuse_second_start();
bool holds_mpi_lock();
// Refuses a thread that holds an MpiLock: it would wait for the progress thread that it shuts out.
void refuse_under_mpi_lock();

}  // namespace farhop::rma
