#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "farhop/io/npy.hpp"

namespace farhop::test {

// The content of a .npy file.
template <class Value>
std::string npy_bytes(DType type, const std::vector<std::uint64_t>& shape,
                      const std::vector<Value>& values) {
  const auto* bytes = reinterpret_cast<const char*>(values.data());
  return io::npy_header(type, shape) + std::string(bytes, bytes + values.size() * sizeof(Value));
}

inline std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

}  // namespace farhop::test
