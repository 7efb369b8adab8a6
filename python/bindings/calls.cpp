#include "calls.hpp"

#include <cxxabi.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

#include <mutex>
#include <utility>
#include <vector>

#include "farhop/rma/fork.hpp"

namespace farhop::python {
namespace {

struct Warnings {
  std::mutex mutex;
  std::vector<std::string> lines;
};

// Never destroyed, since loaders' threads may outlast the interpreter.
Warnings& queued() {
  static auto* const warnings = new Warnings;
  return *warnings;
}

std::vector<std::string> take_warnings() {
  const std::scoped_lock lock{queued().mutex};
  return std::exchange(queued().lines, {});
}

class ReleasedGil {
 public:
  ReleasedGil() : thread_{PyEval_SaveThread()} {}
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (const abi::__forced_unwind&) {
      // Python ends a daemon thread that comes back while it shuts down. Unwinding would abort the
      // process, so the thread waits for the exit.
      while (true) pause();
    }
  }

 private:
  PyThreadState* thread_;
};

}  // namespace

void without_gil(const std::function<void()>& call) {
  rma::refuse_after_fork();
  {
    const ReleasedGil released;
    call();
  }
  for (const std::string& line : take_warnings()) {
    if (PyErr_WarnEx(PyExc_UserWarning, line.c_str(), 1) != 0) throw pybind11::error_already_set{};
  }
}

void queue_warning(const std::string& line) {
  const std::scoped_lock lock{queued().mutex};
  queued().lines.push_back(line);
}

}  // namespace farhop::python
