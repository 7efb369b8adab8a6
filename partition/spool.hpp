// Where everything that grows with the number of edges is kept: in memory while an allowance lasts,
// and then in scratch files. No result depends on which.
#pragma once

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

// Keeps arrays until it is destroyed. Threads may share one.
class Spool {
 public:
  template <class T>
  struct Kept {
    std::byte* memory = nullptr;  // null if it is in the file
    std::uint64_t offset = 0;
    std::size_t count = 0;
  };

  explicit Spool(std::shared_ptr<Scratch> scratch) : scratch_{std::move(scratch)} {}
  ~Spool();

  const std::shared_ptr<Scratch>& scratch() const { return scratch_; }

  template <class T>
  Kept<T> keep(std::span<const T> values) {
    const Place place = reserve(values.size_bytes());
    const Kept<T> kept{place.memory, place.offset, values.size()};
    replace(kept, values);
    return kept;
  }
  // By as many other values.
  template <class T>
  void replace(const Kept<T>& kept, std::span<const T> values) {
    write({kept.memory, kept.offset}, std::as_bytes(values));
  }
  // The values where they lie, or else in `room`.
  template <class T>
  std::span<const T> read(const Kept<T>& kept, Buffer<T>& room) const {
    if (kept.memory != nullptr) return {reinterpret_cast<const T*>(kept.memory), kept.count};
    room.resize(kept.count);
    if (kept.count != 0) read_file(kept.offset, writable_bytes_of(room));
    return room;
  }

 private:
  struct Place {
    std::byte* memory = nullptr;
    std::uint64_t offset = 0;
  };

  Place reserve(std::size_t bytes);
  void write(Place place, std::span<const std::byte> bytes);
  void read_file(std::uint64_t offset, std::span<std::byte> out) const;

  std::shared_ptr<Scratch> scratch_;
  std::mutex mutex_;
  std::vector<Buffer<std::byte>> slabs_;
  std::span<std::byte> unused_;  // of the last slab
  std::unique_ptr<io::File> file_;
  std::uint64_t file_bytes_ = 0;
};

}  // namespace farhop::partition
