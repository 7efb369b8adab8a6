#include "partition/row_sorter.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace farhop::partition {
namespace {
constexpr std::uint64_t kLargestBlock = 256 << 10;
}

RowSorter::RowSorter(std::uint64_t rows, std::size_t row_bytes, std::uint64_t window_bytes,
                     const io::Path& scratch_folder)
    : row_bytes_{row_bytes},
      window_shift_{std::countr_zero(std::bit_floor(std::clamp<std::uint64_t>(
          window_bytes / row_bytes, 1, std::numeric_limits<Place>::max())))} {
  if (rows * row_bytes <= window_bytes) {
    window_.resize(rows * row_bytes);
    return;
  }
  scratch_ = io::File::temporary(scratch_folder);
  piles_.resize(divide_up(rows, std::uint64_t{1} << window_shift_));
  block_bytes_ =
      std::bit_floor(std::clamp<std::uint64_t>(window_bytes / piles_.size(), 1, kLargestBlock));
  for (Pile& pile : piles_) pile.records.resize(block_bytes_ + record_bytes());
}

void RowSorter::spill(std::uint64_t index, std::size_t bytes) {
  Pile& pile = piles_[index];
  scratch_->write_at(start_of(index) + pile.spilled, std::span{pile.records}.first(bytes));
  pile.spilled += bytes;
  pile.held -= bytes;
  std::memmove(pile.records.data(), pile.records.data() + bytes, pile.held);
}

void RowSorter::drain(const ByteSink& sink) {
  if (!scratch_) return sink(window_);
  for (std::uint64_t index = 0; index < piles_.size(); ++index) {
    spill(index, piles_[index].held);
    Buffer<std::byte> records = std::move(piles_[index].records);
    const std::uint64_t total = piles_[index].spilled;
    window_.resize(total / record_bytes() * row_bytes_);
    for (std::uint64_t done = 0; done < total; done += records.size()) {
      records.resize(std::min(round_up(block_bytes_, record_bytes()), total - done));
      scratch_->read_at(start_of(index) + done, records);
      for (std::size_t at = 0; at < records.size(); at += record_bytes()) {
        Place place = 0;
        std::memcpy(&place, &records[at], sizeof place);
        copy_row(&window_[place * row_bytes_], &records[at + sizeof place]);
      }
    }
    scratch_->resize(start_of(index));
    sink(window_);
  }
}

}  // namespace farhop::partition
