// For an application that starts MPI itself, with the MPI library that farhop was built with.
// This is the only public header that includes mpi.h, and farhop.hpp leaves it out.
#pragma once

#include <mpi.h>

#include "farhop/rma/mpi_lock.hpp"

namespace farhop {

// Call this before MPI_Init_thread. It sets the Open MPI parameters without which windows fail
// between hosts, and leaves alone any that the user has set.
void prepare_mpi();

// For Cluster's constructor: MPI_COMM_WORLD or any part of it. farhop works on private copies, and
// doesn't finalise MPI.
struct Communicator {
  MPI_Comm handle = MPI_COMM_NULL;
};

}  // namespace farhop
