#include "partition/spool.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>

namespace farhop::partition {
namespace {
constexpr std::size_t kSlabBytes = 4 * kHugePage;
}

Spool::~Spool() {
  for (const Buffer<std::byte>& slab : slabs_) scratch_->allowance += std::ssize(slab);
}

Spool::Place Spool::reserve(std::size_t bytes) {
  if (bytes == 0) return {};
  const std::scoped_lock lock{mutex_};
  const std::size_t padded = round_up(bytes, kCacheLine);
  const auto slab = static_cast<std::int64_t>(round_up(std::max(padded, kSlabBytes), kHugePage));
  if (padded > unused_.size() && scratch_->allowance >= slab) {
    unused_ = slabs_.emplace_back(slab);
    scratch_->allowance -= slab;
  }
  if (padded <= unused_.size()) return {std::exchange(unused_, unused_.subspan(padded)).data()};
  const std::size_t file = omp_get_thread_num() % kFiles;
  if (!files_[file])
    files_[file] = std::make_unique<io::File>(io::File::temporary(scratch_->folder));
  return {.file = file, .offset = std::exchange(file_bytes_[file], file_bytes_[file] + bytes)};
}

void Spool::write(Place place, std::span<const std::byte> bytes) {
  if (place.memory != nullptr) {
    std::memcpy(place.memory, bytes.data(), bytes.size());
  } else if (!bytes.empty()) {
    file_of(place).write_at(place.offset, bytes);
  }
}

}  // namespace farhop::partition
