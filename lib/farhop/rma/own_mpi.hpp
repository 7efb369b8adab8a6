// For an application that starts MPI itself, with the MPI library that farhop was built with.
// This is the only public header that includes mpi.h, and farhop.hpp leaves it out.
#pragma once

#include <mpi.h>

namespace farhop {

// Call this before MPI_Init_thread. It sets the Open MPI parameters without which windows fail
// between hosts, and leaves alone any that the user has set.
void prepare_mpi();

// For Cluster's constructor: MPI_COMM_WORLD or any part of it. farhop works on private copies, and
// doesn't finalise MPI.
struct Communicator {
  MPI_Comm handle = MPI_COMM_NULL;
};

// Below MPI_THREAD_MULTIPLE, hold one around your own MPI calls while a Cluster is in use, as its
// progress thread calls MPI too. Meanwhile this rank sends no heartbeat and answers no call, so
// hold it for less than the cluster's timeout. The thread that holds it can't call farhop.
class MpiLock {
 public:
  MpiLock();
  MpiLock(const MpiLock&) = delete;
  MpiLock& operator=(const MpiLock&) = delete;
  ~MpiLock();
};

}  // namespace farhop
