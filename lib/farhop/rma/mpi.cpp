#include "farhop/rma/mpi.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>

#include "farhop/core/fail.hpp"

namespace farhop::rma {
namespace {

std::atomic<bool> failure_is_known = false;

}  // namespace

// Open MPI up to 5.0.9 may tell UCX that only one thread calls it. UCX then leaves its writes to
// the card in this core's buffers, where the next thread's could overtake them.
void MpiMutex::unlock() {
#ifdef __x86_64__
  asm volatile("sfence" ::: "memory");
#elif defined(__aarch64__)
  asm volatile("dsb st" ::: "memory");
#else
  __sync_synchronize();
#endif
  mutex_.unlock();
}

MpiMutex& mpi_mutex() {
  static MpiMutex mutex;
  return mutex;
}

std::string mpi_error_text(int code) {
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  return text.data();
}

void check(int code, const char* call) {
  if (code != MPI_SUCCESS) fail("{} failed: {}.", call, mpi_error_text(code));
}

void silence_failures() { failure_is_known = true; }

void print_failure(const std::string& message) {
  if (failure_is_known.exchange(true)) return;
  std::fputs(fmt::format("farhop: {}\n", message).c_str(), stderr);
}

void abort_job(int status) {
  // No lock is taken, as its holder may be the thread that is stuck. If the launcher is out of
  // reach too, the alarm ends this process.
  alarm(3);
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized == 0) MPI_Abort(MPI_COMM_WORLD, status);
  _exit(status);
}

}  // namespace farhop::rma
