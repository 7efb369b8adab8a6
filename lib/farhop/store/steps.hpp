#pragma once

#include <coroutine>
#include <span>
#include <utility>

namespace farhop::store {

// A coroutine that waits for other hosts several times in a row. It starts its reads and then does
// `co_await kPause`, so that a thread can take turns between several of them, whose round trips
// then overlap. Whatever it was given by reference must stay until it has finished.
class [[nodiscard]] Steps {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): the language fixes the name
  struct promise_type {
    Steps get_return_object() { return Steps{Handle::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };

  Steps(Steps&& other) noexcept : handle_{std::exchange(other.handle_, nullptr)} {}
  ~Steps() {
    if (handle_) handle_.destroy();
  }

  // Runs it to its next pause, and returns false if it has finished instead. One coroutine runs
  // another by: for (Steps inner = ...; inner.advance();) co_await kPause;
  bool advance() {
    if (!handle_.done()) handle_.resume();
    return !handle_.done();
  }
  void finish() {
    while (advance()) {
    }
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Steps(Handle handle) : handle_{handle} {}

  Handle handle_;
};

inline constexpr std::suspend_always kPause;

// How often each pauses depends on where its rows lie, so none may depend on another's progress.
inline void finish_together(std::span<Steps> all) {
  for (bool any = true; any;) {
    any = false;
    for (Steps& steps : all) any |= steps.advance();
  }
}

}  // namespace farhop::store
