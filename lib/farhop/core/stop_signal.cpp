#include "farhop/core/stop_signal.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace farhop {
namespace {

std::atomic<bool> signalled = false;
static_assert(std::atomic<bool>::is_always_lock_free);

}  // namespace

void catch_stop_signals() {
  struct sigaction action{};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGUSR1, SIGTERM}) sigaction(number, &action, nullptr);
}

bool stop_signalled() { return signalled; }

}  // namespace farhop
