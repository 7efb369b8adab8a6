#include "farhop/core/stop_signal.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace farhop {
namespace {

std::atomic<bool> signalled = false;
static_assert(std::atomic<bool>::is_always_lock_free);

void catch_signal(int number, unsigned flags) {
  struct sigaction action{};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = static_cast<int>(SA_RESTART | flags);
  sigaction(number, &action, nullptr);
}

bool is_ignored(int number) {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

}  // namespace

void catch_stop_signals() {
  for (const int number : {SIGUSR1, SIGTERM}) catch_signal(number, 0);
}

void catch_terminal_signals() {
  if (!is_ignored(SIGINT)) catch_signal(SIGINT, SA_RESETHAND);
  if (!is_ignored(SIGHUP)) catch_signal(SIGHUP, 0);
}

bool stop_signalled() { return signalled; }

}  // namespace farhop
