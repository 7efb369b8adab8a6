#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "farhop/io/file.hpp"

namespace farhop::io {

// A user's file or pipe, read once from its start, and unpacked if it is gzip.
class InputStream {
 public:
  explicit InputStream(const Path& path);
  ~InputStream();

  const Path& path() const { return file_.path(); }
  // The next byte, or -1 at the end.
  int peek();
  // Fills `out` unless the input ends first. Returns the number of bytes read.
  std::size_t read(std::span<std::byte> out);

 private:
  struct Streams;

  File file_;
  std::unique_ptr<Streams> streams_;
};

}  // namespace farhop::io
