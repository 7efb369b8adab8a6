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

// Prints only the first failure: the later ones follow from it.
void print_failure(const std::string& message);
// For when another rank has printed the first.
void silence_failures();
// Ends every rank, for when the others can't be reached to agree on it.
[[noreturn]] void abort_job(int status = 1);

}  // namespace farhop::rma

#define FARHOP_MPI(call, ...) ::farhop::rma::check(call(__VA_ARGS__), #call)
