#include "farhop/rma/launcher_watch.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>

namespace farhop::rma {
namespace {

constexpr std::array<std::string_view, 4> kLaunchers{"mpirun", "mpiexec", "orterun", "prterun"};
// In a persistent virtual machine these serve other jobs too, as may what started them.
constexpr std::array<std::string_view, 4> kDaemons{"orted", "prted", "prte", "slurmstepd"};

// A shell and not a fork, which would hold on to this process's memory. It reads how many seconds
// to give the launcher, which in good health takes about two; an empty line means never. Its
// folder in /proc empties when the launcher ends, so a reused process id is never signalled.
constexpr const char* kWatcher = R"(
cd "/proc/$1" && exec 3<&0 || exit
{
  read -r seconds <&3 || seconds=4.5
  [ -n "$seconds" ] || exit
  sleep "$seconds"
  [ -e stat ] && kill -s TERM "$1" && sleep 0.5 && [ -e stat ] && kill -s KILL "$1"
} &
)";

std::optional<pid_t> find_launcher() {
  for (pid_t process = getppid(); process > 1;) {
    std::string stat;  // "PID (PROGRAM) STATE PARENT ..."
    if (!std::getline(std::ifstream{fmt::format("/proc/{}/stat", process)}, stat)) break;
    const std::size_t start = stat.find('(') + 1;
    // Debian's is also named mpirun.openmpi.
    const std::string program = stat.substr(start, stat.find_first_of(".)", start) - start);
    if (std::ranges::count(kLaunchers, program) != 0) return process;
    char state = 0;
    std::istringstream rest{stat.substr(stat.rfind(')') + 1)};
    if (std::ranges::count(kDaemons, program) != 0 || !(rest >> state >> process)) break;
  }
  return std::nullopt;
}

// The launcher kills each rank's process group and waits for its pipes to close, so the watcher
// shares neither.
void spawn_watcher(pid_t launcher, int input) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  for (const auto& descriptor : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    const int number = std::stoi(descriptor.path().filename());
    if (number != STDIN_FILENO) posix_spawn_file_actions_addclose(&files, number);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const std::string id = std::to_string(launcher);
  std::array<const char*, 6> words{"sh", "-c", kWatcher, "farhop-watch", id.c_str(), nullptr};
  pid_t shell = 0;
  if (posix_spawn(&shell, "/bin/sh", &files, &attributes, const_cast<char**>(words.data()),
                  environ) == 0) {
    waitpid(shell, nullptr, 0);
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
}

}  // namespace

LauncherWatch::LauncherWatch() {
  const std::optional<pid_t> launcher = find_launcher();
  std::array<int, 2> ends{};
  if (!launcher || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  spawn_watcher(*launcher, ends[0]);
  close(ends[0]);
  socket_ = ends[1];
}

LauncherWatch::~LauncherWatch() { tell("\n"); }

void LauncherWatch::start_countdown() { tell("3.5\n"); }

void LauncherWatch::tell(const char* line) {
  const int socket = socket_.exchange(-1);
  if (socket < 0) return;
  send(socket, line, std::strlen(line), MSG_NOSIGNAL);
  close(socket);
}

}  // namespace farhop::rma
