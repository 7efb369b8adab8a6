#pragma once

#include <atomic>
#include <cstddef>
#include <exception>

namespace farhop {

// Calls body(i) for each i below `count`, on up to `threads` OpenMP threads that take the next i as
// they come free. An exception can't leave an OpenMP region, so the first is rethrown after it.
template <class Body>
void parallel_for(std::size_t count, int threads, Body body) {
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t i = 0; i < count; ++i) {
    if (failed) continue;
    try {
      body(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace farhop
