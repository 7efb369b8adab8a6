#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/io/npy.hpp"

namespace farhop::io {

// An array that is made value by value in a file without a name, and then read like a .npy file.
class ScratchArray {
 public:
  static constexpr std::uint64_t kBufferBytes = 256 << 10;

  explicit ScratchArray(const Path& folder, std::uint64_t buffer_bytes = kBufferBytes)
      : file_{File::temporary(folder)}, buffer_bytes_{buffer_bytes} {}

  // Refuses an array that `source` claims to hold, if the folder's disk couldn't hold it.
  void check_room(const Path& source, const NpyLayout& layout) const;
  void append(std::span<const std::byte> bytes);
  template <class Value>
  void add(Value value) {
    append(bytes_of(std::span{&value, 1}));
  }
  // Replaces each int64 so far by change(it), which must be as large.
  template <class Change>
  void rewrite_integers(Change change) {
    flush();
    for (std::uint64_t at = 0; at < written_; at += kBufferBytes) {
      Buffer<std::int64_t> values(std::min(kBufferBytes, written_ - at) / sizeof(std::int64_t));
      file_.read_at(at, writable_bytes_of(values));
      for (std::int64_t& value : values) value = std::bit_cast<std::int64_t>(change(value));
      file_.write_at(at, bytes_of(values));
    }
  }

  // `name` is for messages.
  NpyFile finish(Path name, NpyLayout layout) &&;
  NpyFile finish(Path name, const RowType& row) &&;

 private:
  void flush();

  File file_;
  std::uint64_t buffer_bytes_;
  std::vector<std::byte> held_;
  std::uint64_t written_ = 0;
};

}  // namespace farhop::io
