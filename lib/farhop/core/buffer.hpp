#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <utility>
#include <vector>

namespace farhop {

inline constexpr std::size_t kCacheLine = 64;
inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

constexpr std::uint64_t divide_up(std::uint64_t count, std::uint64_t step) {
  return count / step + (count % step != 0 ? 1 : 0);
}
constexpr std::uint64_t round_up(std::uint64_t count, std::uint64_t step) {
  return divide_up(count, step) * step;
}

// Aligned to a cache line. Large blocks ask for huge pages and go back to the system when freed.
void* allocate_block(std::size_t bytes);
void free_block(void* block, std::size_t bytes) noexcept;

template <class T>
struct BlockAllocator {
  using value_type = T;

  BlockAllocator() = default;
  template <class U>
  explicit BlockAllocator(const BlockAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_block(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) noexcept { free_block(block, count * sizeof(T)); }
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  bool operator==(const BlockAllocator&) const = default;
};

// A vector for bulk data: growing it leaves the new elements uninitialised.
template <class T>
using Buffer = std::vector<T, BlockAllocator<T>>;

// Resizes with room to spare, since the next batch may be a little larger and fresh pages are slow.
template <class T>
void grow(Buffer<T>& buffer, std::size_t size) {
  if (size > buffer.capacity()) buffer.reserve(size + size / 4);
  buffer.resize(size);
}

// The same for a buffer whose content isn't needed.
template <class T>
void reuse(Buffer<T>& buffer, std::size_t size) {
  buffer.clear();
  grow(buffer, size);
}

// The address of one row of a tensor, wherever it lies.
using Row = const std::byte*;

// Asks for the start of a row that will soon be read. The hardware follows a longer one by itself.
// It asks the second level of cache, which can have many more lines on their way than the first.
inline void prefetch_row(Row row, std::size_t bytes) {
  constexpr std::size_t kMostBytes = 8 * kCacheLine;
  const std::size_t last = (bytes < kMostBytes ? bytes : kMostBytes) - (bytes != 0 ? 1 : 0);
  for (std::size_t at = 0; at < last; at += kCacheLine) __builtin_prefetch(row + at, 0, 2);
  __builtin_prefetch(row + last, 0, 2);
}

template <class Range>
std::span<const std::byte> bytes_of(const Range& range) {
  return std::as_bytes(std::span{range});
}
template <class Range>
std::span<std::byte> writable_bytes_of(Range&& range) {
  return std::as_writable_bytes(std::span{range});
}

}  // namespace farhop
