#include "farhop/rma/mpi.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>

#include "farhop/core/fail.hpp"

namespace farhop::rma {

std::recursive_mutex& mpi_mutex() {
  static std::recursive_mutex mutex;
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

void abort_job(const std::string& message, int status) {
  std::fputs(fmt::format("farhop: {}\n", message).c_str(), stderr);
  // No lock is taken, as its holder may be the thread that is stuck. If the launcher is out of
  // reach too, the alarm ends this process.
  alarm(3);
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized == 0) MPI_Abort(MPI_COMM_WORLD, status);
  _exit(status);
}

}  // namespace farhop::rma
