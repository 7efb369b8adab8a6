#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "farhop/io/descriptor.hpp"

namespace farhop::io {

using Path = std::filesystem::path;

// An open file whose reads and writes are whole or throw, naming it. Threads may share one.
class File {
 public:
  // A file that can't be opened for reading is an InputError.
  static File open(const Path& path);
  // Opens for reading and writing, making the file if need be and keeping its content.
  static File update(const Path& path);
  static File create(const Path& path);
  // A file in `folder` that has no name, so that it never outlives the process.
  static File temporary(const Path& folder);

  const Path& path() const { return path_; }
  int descriptor() const { return descriptor_.get(); }
  std::uint64_t size() const;
  void resize(std::uint64_t bytes) const;
  // Gives a range's space back, on file systems that can. It must not be read again.
  void discard(std::uint64_t offset, std::uint64_t bytes) const;
  // A file that ends early is an InputError.
  void read_at(std::uint64_t offset, std::span<std::byte> out) const;
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) const;
  void write_and_advance(std::uint64_t& offset, std::span<const std::byte> bytes) const {
    write_at(std::exchange(offset, offset + bytes.size()), bytes);
  }
  // Sets the disk to work on a range, or on the whole file, so that a later sync is short.
  void start_sync(std::uint64_t offset = 0, std::uint64_t bytes = 0) const;
  // Has the system forget as much of a range as has reached the disk.
  void uncache(std::uint64_t offset, std::uint64_t bytes) const;
  // Takes the advisory lock, which the system drops when the process ends in any way. False means
  // that another process holds it; a file system without locks always grants it.
  bool try_lock() const;
  // Waits for the same lock. False means that the file system has none.
  bool lock() const;

 private:
  File(Path path, int descriptor) : path_{std::move(path)}, descriptor_{descriptor} {}

  Path path_;
  Descriptor descriptor_;
};

std::string read_text(const Path& path);
// With its parents, if it doesn't exist.
void make_folder(const Path& folder);
// Waits until a file, or a folder's list of names, has reached the disk.
void sync(const Path& path);
// Throws the Error for a system call that failed to write `path`, with the cure for errno.
[[noreturn]] void fail_to_write(const Path& path);

}  // namespace farhop::io
