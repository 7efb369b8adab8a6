#include "farhop/rma/host_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>
#include <system_error>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/free_memory.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/core/text.hpp"
#include "farhop/rma/cluster.hpp"

namespace farhop::rma {
namespace {

// MADV_POPULATE_WRITE, and MADV_COLLAPSE, which gives shared memory huge pages without an
// administrator's help. Kernels before 5.14 and 6.1 refuse them, which costs only speed.
constexpr int kPopulate = 23;
constexpr int kCollapse = 25;

class Segment {
 public:
  Segment() = default;
  Segment(const Segment&) = delete;
  ~Segment() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  void open(const std::string& name) {
    descriptor_ = shm_open(name.c_str(), O_RDWR | O_CREAT, 0600);
    if (descriptor_ < 0) fail_with(errno);
  }

  void map(std::byte* address, std::uint64_t bytes) const {
    if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0 ||
        mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor_, 0) ==
            MAP_FAILED) {
      fail_with(errno);
    }
  }

  // Taking the pages now makes a full /dev/shm an error here, and not a SIGBUS later.
  void back(std::uint64_t begin, std::uint64_t bytes) const {
    int error = 0;
    do {
      error = posix_fallocate(descriptor_, static_cast<off_t>(begin), static_cast<off_t>(bytes));
    } while (error == EINTR);
    if (error != 0) fail_with(error);
  }

 private:
  [[noreturn]] static void fail_with(int error) {
    fail(
        "cannot take shared memory in {}: {}.\nEnlarge or empty it, use more hosts, or run one "
        "rank a host with {}.",
        kSharedMemoryFolder, std::generic_category().message(error), option_name("threads"));
  }

  int descriptor_ = -1;
};

}  // namespace

std::uint64_t free_shared_memory() { return std::filesystem::space(kSharedMemoryFolder).available; }

void require_memory(const Cluster& cluster, std::uint64_t bytes,
                    const std::function<std::string(std::uint64_t)>& advice) {
  FreeMemory room = free_memory();
  std::string cure = "Ask for more memory, or use more hosts.";
  if (cluster.host().ranks.size() > 1 && free_shared_memory() < room.bytes) {
    room = {free_shared_memory(), kSharedMemoryFolder};
    cure =
        "Enlarge it (docker run --shm-size, or mount -o remount,size=), use more hosts, or run one "
        "rank a host with " +
        option_name("threads") + ".";
  }
  if (bytes <= room.bytes) return;
  fail("{} on {} has {} free, and its ranks need {}.\n{}{}", room.within, cluster.host().name,
       format_bytes(room.bytes), format_bytes(bytes), cure,
       advice ? "\n" + advice(room.bytes) : "");
}

void HostMemory::reserve_addresses(std::uint64_t bytes) {
  const std::uint64_t length = bytes + kHugePage;
  void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc{};
  mapping_.reset(start, [length](void* address) { munmap(address, length); });
  std::size_t room = length;
  data_ = static_cast<std::byte*>(std::align(kHugePage, bytes, start, room));
}

HostMemory::HostMemory(Cluster& cluster, std::uint64_t bytes, std::uint64_t own_begin,
                       std::uint64_t own_end) {
  const std::vector<int>& neighbours = cluster.host().ranks;
  const bool shared = neighbours.size() > 1 && bytes > 0;
  std::random_device entropy;
  const std::string name =
      cluster.broadcast(fmt::format("/farhop-{:08x}{:08x}", entropy(), entropy())) +
      fmt::format("-{}", neighbours.front());

  // The name is gone before any memory is taken, so a killed job leaves none behind.
  Segment segment;
  {
    const std::shared_ptr<void> unlink{nullptr, [&](void*) { shm_unlink(name.c_str()); }};
    cluster.agree([&] {
      require_memory(cluster, bytes);
      reserve_addresses(bytes);
      if (shared) segment.open(name);
    });
  }
  cluster.agree([&] {
    if (!shared) {
      madvise(data_, bytes, MADV_HUGEPAGE);
      // In steps, since the call holds a lock that the progress thread may need.
      for (std::uint64_t at = 0; at < bytes; at += kHugePage) {
        madvise(data_ + at, std::min<std::uint64_t>(kHugePage, bytes - at), kPopulate);
      }
      return;
    }
    segment.map(data_, bytes);
    for (auto page = round_up(own_begin, kHugePage); page < own_end; page += kHugePage) {
      const std::uint64_t length = std::min<std::uint64_t>(kHugePage, bytes - page);
      segment.back(page, 1);  // a range with no page at all can't be collapsed
      if (length < kHugePage || madvise(data_ + page, length, kCollapse) != 0) {
        segment.back(page, length);
      }
    }
  });
}

}  // namespace farhop::rma
