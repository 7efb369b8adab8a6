#include "farhop/engine/byte_spool.hpp"

#include <filesystem>

namespace farhop::engine {
namespace {

constexpr std::size_t kChunkBytes = 4 << 20;

}  // namespace

void ByteSpool::append(std::span<const std::byte> bytes) {
  if (tail_.size() >= kChunkBytes) {
    if (!file_) file_ = io::File::temporary(std::filesystem::temp_directory_path());
    file_->write_and_advance(written_, tail_);
    chunk_sizes_.push_back(tail_.size());
    tail_.clear();
  }
  tail_.insert(tail_.end(), bytes.begin(), bytes.end());
}

void ByteSpool::for_each_chunk(const std::function<void(std::span<const std::byte>)>& visit) const {
  Buffer<std::byte> chunk;
  for (std::uint64_t offset = 0; const std::uint64_t size : chunk_sizes_) {
    reuse(chunk, size);
    file_->read_at(std::exchange(offset, offset + size), chunk);
    visit(chunk);
  }
  visit(tail_);
}

}  // namespace farhop::engine
