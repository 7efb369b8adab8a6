// Throwing with a formatted message. A message names the cause, then the cure.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <utility>

#include "farhop/core/error.hpp"

template <>
struct fmt::formatter<std::filesystem::path> : fmt::formatter<fmt::string_view> {
  auto format(const std::filesystem::path& path, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(path.native(), context);
  }
};

namespace farhop {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error{fmt::format(format, std::forward<Args>(args)...)};
}

template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError{fmt::format(format, std::forward<Args>(args)...)};
}

template <class To, class From>
To checked_cast(From value) {
  if (!std::in_range<To>(value)) fail("{} does not fit in {} bits.", value, 8 * sizeof(To));
  return static_cast<To>(value);
}

}  // namespace farhop
