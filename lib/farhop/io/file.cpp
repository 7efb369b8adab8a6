#include "farhop/io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"

namespace farhop::io {
namespace {

int open_for_writing(const Path& path, int flags) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | flags, 0666);
  if (descriptor < 0) fail_to_write(path);
  return descriptor;
}

// GPFS keeps fcntl's locks coherent between hosts, and not flock's. This kind of them belongs to
// the open file, so it also keeps the threads of one process apart.
bool lock_whole_file(int descriptor, int command) {
  struct flock whole{};
  whole.l_type = F_WRLCK;
  return TEMP_FAILURE_RETRY(fcntl(descriptor, command, &whole)) == 0;
}

}  // namespace

void fail_to_write(const Path& path) {
  const bool full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  fail("cannot write {}: {}.\n{}", path, errno_text(),
       full ? "Free some space, or write to another file system."
            : "Choose a folder that exists and that you may write to.");
}

File File::open(const Path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    reject("{} is a folder. Name a file.", path);
  }
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) reject("cannot read {}: {}. Check the path.", path, errno_text());
  return {path, descriptor};
}

File File::update(const Path& path) { return {path, open_for_writing(path, 0)}; }

File File::create(const Path& path) { return {path, open_for_writing(path, O_TRUNC)}; }

File File::temporary(const Path& folder) {
  std::string name = folder / "farhop-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) fail_to_write(folder);
  unlink(name.c_str());
  return {name, descriptor};
}

std::uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) fail("cannot read {}: {}.", path_, errno_text());
  return status.st_size;
}

void File::resize(std::uint64_t bytes) const {
  if (TEMP_FAILURE_RETRY(ftruncate(descriptor(), static_cast<off_t>(bytes))) != 0)
    fail_to_write(path_);
}

void File::start_sync(std::uint64_t offset, std::uint64_t bytes) const {
  sync_file_range(descriptor(), static_cast<off_t>(offset), static_cast<off_t>(bytes),
                  SYNC_FILE_RANGE_WRITE);
}

void File::uncache(std::uint64_t offset, std::uint64_t bytes) const {
  posix_fadvise(descriptor(), static_cast<off_t>(offset), static_cast<off_t>(bytes),
                POSIX_FADV_DONTNEED);
}

void File::discard(std::uint64_t offset, std::uint64_t bytes) const {
  fallocate(descriptor(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(bytes));
}

void File::read_at(std::uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor(), out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail("cannot read {}: {}.", path_, errno_text());
    if (count == 0) reject("{} is cut short at {} bytes. Copy or make it again.", path_, size());
    out = out.subspan(count);
    offset += count;
  }
}

void File::write_at(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) fail_to_write(path_);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

bool File::try_lock() const {
  return lock_whole_file(descriptor(), F_OFD_SETLK) || (errno != EAGAIN && errno != EACCES);
}

bool File::lock() const { return lock_whole_file(descriptor(), F_OFD_SETLKW); }

void make_folder(const Path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  errno = error.value();
  if (error) fail_to_write(folder);
}

std::string read_text(const Path& path) {
  const File file = File::open(path);
  std::string text(file.size(), '\0');
  file.read_at(0, writable_bytes_of(text));
  return text;
}

void sync(const Path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_to_write(path);
  // Some file systems can't sync a folder, and say so with EINVAL.
  const int error = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  errno = error;
  if (error != 0 && error != EINVAL) fail_to_write(path);
}

}  // namespace farhop::io
