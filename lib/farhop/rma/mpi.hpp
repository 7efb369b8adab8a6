// Private to this folder.
#pragma once

#include <mpi.h>

#include <mutex>
#include <string>

namespace farhop::rma {

// MPI runs serialized, since Open MPI's TCP windows refuse MPI_THREAD_MULTIPLE. Every call holds
// this lock.
class MpiMutex {
 public:
  void lock() { mutex_.lock(); }
  void unlock();

 private:
  std::recursive_mutex mutex_;
};

MpiMutex& mpi_mutex();

std::string mpi_error_text(int code);
// Throws with the call's name and MPI's text unless the code is MPI_SUCCESS.
void check(int code, const char* call);

void print_failure(const std::string& message);
// Ends every rank, for when the others can't be reached to agree on it.
[[noreturn]] void abort_job(int status = 1);

}  // namespace farhop::rma

#define FARHOP_MPI(call, ...) ::farhop::rma::check(call(__VA_ARGS__), #call)
