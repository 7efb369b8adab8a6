#include "farhop/rma/fork.hpp"

#include <pthread.h>

#include <mutex>

#include "farhop/core/fail.hpp"

namespace farhop::rma {
namespace {

// Only a child that has one thread so far changes it.
bool forked = false;

}  // namespace

void watch_for_forks() {
  static std::once_flag once;
  std::call_once(once, [] { pthread_atfork(nullptr, nullptr, [] { forked = true; }); });
}

bool is_forked() { return forked; }

void refuse_after_fork() {
  if (!forked) return;
  fail(
      "farhop was called in a forked process, which has no share in MPI. Call it from the process "
      "that opened the graph; its loaders have threads of their own.");
}

}  // namespace farhop::rma
