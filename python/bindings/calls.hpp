// Calling the library from Python.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace farhop::python {

// Runs the call while other Python threads go on, and then issues the warnings that have come in.
void without_gil(const std::function<void()>& call);

template <class Call>
auto value_without_gil(Call call) {
  std::optional<decltype(call())> value;
  without_gil([&] { value.emplace(call()); });
  return *std::move(value);
}

// From any thread.
void queue_warning(const std::string& line);

}  // namespace farhop::python
