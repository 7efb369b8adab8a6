// Where everything that grows with the number of edges is kept: in memory while an allowance lasts,
// and then in scratch files. No result depends on which.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/io/file.hpp"

namespace farhop::partition {

// What all spools of a run share.
struct Scratch {
  io::Path folder;
  std::atomic<std::int64_t> allowance = 0;  // bytes of memory that spools may still take
};

// Keeps arrays until they are discarded, or it is destroyed. Threads may share one.
class Spool {
  struct Place {
    std::byte* memory = nullptr;  // null if it is in a file
    std::uint64_t file : 8 = 0;
    std::uint64_t offset : 56 = 0;
  };

 public:
  template <class T>
  struct Kept {
    Place place;
    std::size_t count = 0;
  };

  explicit Spool(std::shared_ptr<Scratch> scratch) : scratch_{std::move(scratch)} {}
  ~Spool();

  const std::shared_ptr<Scratch>& scratch() const { return scratch_; }

  template <class T>
  Kept<T> keep(std::span<const T> values) {
    const Kept<T> kept{reserve(values.size_bytes()), values.size()};
    replace(kept, values);
    return kept;
  }
  // By as many other values.
  template <class T>
  void replace(const Kept<T>& kept, std::span<const T> values) {
    write(kept.place, std::as_bytes(values));
  }
  // The values where they lie, or else in `room`.
  template <class T>
  std::span<const T> read(const Kept<T>& kept, Buffer<T>& room) const {
    if (kept.place.memory != nullptr)
      return {reinterpret_cast<const T*>(kept.place.memory), kept.count};
    room.resize(kept.count);
    if (kept.count != 0) file_of(kept.place).read_at(kept.place.offset, writable_bytes_of(room));
    return room;
  }
  // Frees any scratch space of values that won't be read again.
  template <class T>
  void discard(const Kept<T>& kept) {
    if (kept.place.memory != nullptr || kept.count == 0) return;
    file_of(kept.place).discard(kept.place.offset, kept.count * sizeof(T));
  }

 private:
  // The kernel lets one thread at a time write to a file, so threads are spread over several.
  static constexpr std::size_t kFiles = 8;

  Place reserve(std::size_t bytes);
  void write(Place place, std::span<const std::byte> bytes);
  const io::File& file_of(Place place) const { return *files_[place.file]; }

  std::shared_ptr<Scratch> scratch_;
  std::mutex mutex_;
  std::vector<Buffer<std::byte>> slabs_;
  std::span<std::byte> unused_;  // of the last slab
  std::array<std::unique_ptr<io::File>, kFiles> files_;
  std::array<std::uint64_t, kFiles> file_bytes_{};
};

}  // namespace farhop::partition
