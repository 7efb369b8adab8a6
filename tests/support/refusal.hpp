#pragma once

#include <doctest/doctest.h>

#include <string>
#include <string_view>

#include "farhop/core/error.hpp"

namespace farhop::test {

// Checks that `action` refuses its input with a message that holds `words`.
template <class Action>
void check_refusal(Action action, std::string_view words) {
  std::string message = "it was accepted";
  try {
    action();
  } catch (const InputError& error) {
    message = error.what();
  }
  CHECK_MESSAGE(message.find(words) != std::string::npos, "expected '", std::string{words},
                "', but: ", message);
}

}  // namespace farhop::test
