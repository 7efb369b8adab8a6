#include "farhop/core/buffer.hpp"

#include <sys/mman.h>

namespace farhop {

void* allocate_block(std::size_t bytes) {
  if (bytes < kHugePage) return ::operator new(bytes, std::align_val_t{kCacheLine});
  // Linux aligns a mapping to huge pages when its length is a multiple of them.
  const std::size_t length = round_up(bytes, kHugePage);
  void* block = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) throw std::bad_alloc{};
  madvise(block, length, MADV_HUGEPAGE);
  return block;
}

void free_block(void* block, std::size_t bytes) noexcept {
  if (bytes < kHugePage) {
    ::operator delete(block, std::align_val_t{kCacheLine});
  } else {
    munmap(block, round_up(bytes, kHugePage));
  }
}

}  // namespace farhop
