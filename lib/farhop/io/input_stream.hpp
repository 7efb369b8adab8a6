#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "farhop/io/file.hpp"

namespace farhop::io {

// A user's file or pipe, read once from its start, and unpacked if it is gzip.
class InputStream {
 public:
  explicit InputStream(const Path& path);
  ~InputStream();

  const Path& path() const { return file_.path(); }
  bool is_gzip() const;
  // The first bytes, which tell the format. Called before read(), which still gives them.
  std::string_view start();
  // Fills `out` unless the input ends first. Returns the number of bytes read.
  std::size_t read(std::span<std::byte> out);

 private:
  struct Streams;

  std::size_t read_stream(std::span<std::byte> out);

  File file_;
  std::unique_ptr<Streams> streams_;
  std::string ahead_;
};

}  // namespace farhop::io
