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
  // `folder` is the one that the user named, if the file was found in it or below it.
  explicit InputStream(const Path& path, Path folder = {});
  ~InputStream();

  const Path& path() const { return file_.path(); }
  const Path& folder() const { return folder_; }
  bool is_gzip() const;
  // Whether it is neither gzipped nor a pipe, and so can be read out of order.
  bool is_plain_file() const;
  void require_plain_file() const;
  // The first bytes, which tell the format. Called before read(), which still gives them.
  std::string_view start();
  // Fills `out` unless the input ends first. Returns the number of bytes read.
  std::size_t read(std::span<std::byte> out);

 private:
  struct Streams;

  std::size_t read_stream(std::span<std::byte> out);

  File file_;
  Path folder_;
  std::unique_ptr<Streams> streams_;
  std::string ahead_;
};

}  // namespace farhop::io
