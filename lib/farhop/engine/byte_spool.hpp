#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/io/file.hpp"

namespace farhop::engine {

// Bytes of unknown number that are appended first and read later. Beyond a few megabytes they go to
// a temporary file.
class ByteSpool {
 public:
  void append(std::span<const std::byte> bytes);
  std::uint64_t size() const { return written_ + tail_.size(); }
  // Gives them back in order. What one call appended is never split between chunks.
  void for_each_chunk(const std::function<void(std::span<const std::byte>)>& visit) const;

 private:
  std::optional<io::File> file_;
  std::vector<std::uint64_t> chunk_sizes_;
  std::uint64_t written_ = 0;
  Buffer<std::byte> tail_;
};

template <class T>
std::span<const T> values_in(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

}  // namespace farhop::engine
