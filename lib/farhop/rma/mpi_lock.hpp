#pragma once

namespace farhop {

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
