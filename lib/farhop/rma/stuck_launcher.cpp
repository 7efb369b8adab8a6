#include "farhop/rma/stuck_launcher.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>
#include <string>

namespace farhop::rma {
namespace {

// Not their daemons, which in a persistent virtual machine serve other jobs too.
constexpr std::array<std::string_view, 4> kLaunchers{"mpirun", "mpiexec", "orterun", "prterun"};
// Before each signal, in milliseconds. A launcher in good health takes about two seconds.
constexpr std::array<std::pair<int, int>, 2> kPatience{{{3500, SIGTERM}, {1000, SIGKILL}}};

}  // namespace

void end_launcher_if_stuck() {
  const pid_t parent = getppid();
  // By a descriptor, so that a reused process id is never signalled.
  const auto launcher = static_cast<int>(syscall(SYS_pidfd_open, parent, 0));
  std::string program;
  // Debian's has the name mpirun.openmpi too.
  std::ifstream{fmt::format("/proc/{}/comm", parent)} >> program;
  if (launcher < 0 || std::ranges::count(kLaunchers, program.substr(0, program.find('.'))) == 0)
    return;
  // Without fork's handlers, whose locks a stuck thread may hold.
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) != 0) return;

  // The launcher kills each rank's process group and waits for its pipes to close.
  setsid();
  dup2(launcher, STDIN_FILENO);
  syscall(SYS_close_range, STDOUT_FILENO, ~0U, 0);
  for (const auto& [milliseconds, signal] : kPatience) {
    pollfd ended{.fd = STDIN_FILENO, .events = POLLIN};
    if (poll(&ended, 1, milliseconds) != 0) break;
    syscall(SYS_pidfd_send_signal, STDIN_FILENO, signal, nullptr, 0);
  }
  _exit(0);
}

}  // namespace farhop::rma
