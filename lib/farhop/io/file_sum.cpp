#include "farhop/io/file_sum.hpp"

#include <algorithm>

#include "farhop/core/buffer.hpp"
#include "farhop/core/hash.hpp"

namespace farhop::io {
namespace {

// Stored checksums depend on this.
constexpr std::uint64_t kBlockBytes = 16 << 10;
constexpr std::uint64_t kMostBlocksInRead = 16;

}  // namespace

FileSum sum_of(const Path& path) {
  const File file = File::open(path);
  return FileSummer{file}.finish();
}

void FileSummer::Stream::append(std::span<const std::byte> bytes) {
  summer_->file_.write_at(offset_, bytes);
  while (!bytes.empty()) {
    const std::uint64_t block = offset_ / kBlockBytes;
    const std::uint64_t within = offset_ % kBlockBytes;
    const auto piece = bytes.first(std::min(bytes.size(), kBlockBytes - within));
    if (piece.size() == kBlockBytes) {
      summer_->add(block, piece);
    } else if (unfinished_block_.size() == within) {  // else the stream began inside this block
      unfinished_block_.insert(unfinished_block_.end(), piece.begin(), piece.end());
    }
    if (unfinished_block_.size() == kBlockBytes) {
      summer_->add(block, unfinished_block_);
      unfinished_block_.clear();
    }
    offset_ += piece.size();
    bytes = bytes.subspan(piece.size());
  }
}

void FileSummer::add(std::uint64_t block, std::span<const std::byte> bytes) {
  const std::uint64_t term = make_key(block, checksum(bytes));
  const std::scoped_lock lock{mutex_};
  if (summed_.size() <= block) summed_.resize(block + 1);
  summed_[block] = true;
  sum_ += term;
}

FileSum FileSummer::finish() {
  const std::uint64_t size = file_.size();
  summed_.resize(divide_up(size, kBlockBytes));
  Buffer<std::byte> slab;
  for (std::uint64_t first = 0; first < summed_.size(); ++first) {
    if (summed_[first]) continue;
    std::uint64_t end = first + 1;
    while (end < std::min(summed_.size(), first + kMostBlocksInRead) && !summed_[end]) ++end;
    slab.resize(std::min(size, end * kBlockBytes) - first * kBlockBytes);
    file_.read_at(first * kBlockBytes, slab);
    for (std::uint64_t at = 0; at < slab.size(); at += kBlockBytes) {
      add(first + at / kBlockBytes,
          std::span{slab}.subspan(at, std::min(kBlockBytes, slab.size() - at)));
    }
  }
  return {size, sum_};
}

}  // namespace farhop::io
