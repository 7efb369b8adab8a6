#include "farhop/store/fetch.hpp"

#include <bit>

#include "farhop/core/sort_bits.hpp"

namespace farhop::store {
namespace {

// A remote row is sorted as one word: its number, above its index within a block of the request.
constexpr unsigned kIndexBits = 22;
constexpr std::size_t kBlockRows = std::size_t{1} << kIndexBits;

}  // namespace

template <class Index>
Fetch<Index>& Fetch<Index>::start(const Table& table, std::span<const Index> rows,
                                  std::uint64_t bytes) {
  table_ = &table;
  rows_ = rows;
  bytes_ = std::min(bytes, table.row_bytes());
  reads_.reset(table.window());
  addresses_.clear();
  landed_ = false;
  if (table.is_all_here()) return *this;

  reuse(addresses_, rows.size());
  landings_.clear();
  for (std::size_t begin = 0; begin < rows.size(); begin += kBlockRows) {
    find_remote(begin, std::min(begin + kBlockRows, rows.size()));
    if (table.cached().data != nullptr) take_cached(begin);
    sort_by_bits(remote_, scratch_, kIndexBits,
                 kIndexBits + std::bit_width(table.end_row() - table.first_row()));
    request_remote(begin);
  }
  reads_.start();
  for (const Landing& landing : landings_)
    addresses_[landing.index] = reads_.data() + landing.place;
  return *this;
}

template <class Index>
void Fetch<Index>::find_remote(std::size_t begin, std::size_t end) {
  const Table::Block here = table_->here();
  const std::uint64_t first_row = table_->first_row();
  const Index* const rows = rows_.data();
  Row* const addresses = addresses_.data();
  // Written without a branch, which would be mispredicted for most remote rows.
  std::size_t count = 0;
  for (std::size_t i = begin; i < end; ++i) {
    addresses[i] = here.at_or_start(rows[i]);
    count += here.holds(rows[i]) ? 0 : 1;
  }
  reuse(remote_, count + 1);
  std::uint64_t* next = remote_.data();
  for (std::size_t i = begin; i < end; ++i) {
    const std::uint64_t row = rows[i];
    *next = (row - first_row) << kIndexBits | (i - begin);
    next += here.holds(row) ? 0 : 1;
  }
  remote_.pop_back();
}

template <class Index>
void Fetch<Index>::take_cached(std::size_t begin) {
  const CachedRows cached = table_->cached();
  const std::uint64_t first_row = table_->first_row();
  std::size_t count = 0;
  for (const std::uint64_t key : remote_) {
    const std::uint64_t row = first_row + (key >> kIndexBits);
    addresses_[begin + key % kBlockRows] = cached.at(row);
    remote_[count] = key;
    count += cached.holds(row) ? 0 : 1;
  }
  remote_.resize(count);
}

template <class Index>
void Fetch<Index>::request_remote(std::size_t begin) {
  const std::uint64_t first_row = table_->first_row();
  const std::uint64_t stride = table_->row_bytes();
  const RowRange* slice = table_->slices().data();
  std::size_t next = landings_.size();
  next == 0 ? reuse(landings_, remote_.size()) : landings_.resize(next + remote_.size());
  std::uint64_t distinct = 0;
  std::uint64_t previous = -1;
  for (const std::uint64_t key : remote_) {
    const std::uint64_t row = first_row + (key >> kIndexBits);
    while (row >= slice->end()) ++slice;
    landings_[next++] = {begin + key % kBlockRows,
                         reads_.add(slice->rank, (row - slice->first) * stride, bytes_)};
    distinct += row != std::exchange(previous, row) ? 1 : 0;
  }
  table_->remote_rows() += distinct;
}

template <class Index>
std::span<const Row> Fetch<Index>::addresses() {
  if (std::exchange(landed_, true)) return addresses_;
  reads_.wait();
  if (addresses_.empty()) {
    const Table::Block here = table_->here();
    reuse(addresses_, rows_.size());
    for (std::size_t i = 0; i < rows_.size(); ++i) addresses_[i] = here.at(rows_[i]);
  }
  return addresses_;
}

template <class Index>
void Fetch<Index>::pack(std::size_t begin, std::span<std::byte> out) {
  if (out.empty()) return;
  const auto copy_rows = [&](auto bytes) {
    for_each(begin, begin + out.size() / bytes, [=](std::size_t i, Row row) {
      std::memcpy(out.data() + (i - begin) * bytes, row, bytes);
    });
  };
  // Ids, labels and weights are one word each, which a copy of known size moves without a call.
  if (bytes_ == 8) return copy_rows(std::integral_constant<std::size_t, 8>{});
  if (bytes_ == 4) return copy_rows(std::integral_constant<std::size_t, 4>{});
  copy_rows(bytes_);
}

template class Fetch<NodeId>;
template class Fetch<std::uint64_t>;

Row RangeFetch::get(const Table& table, std::uint64_t first, std::uint64_t count) {
  const Table::Block here = table.here();
  if (count == 0) return here.data;
  const std::uint64_t end = first + count;
  if (here.holds(first) && here.holds(end - 1)) return here.at(first);

  const std::uint64_t stride = table.row_bytes();
  reads_.reset(table.window());
  std::uint64_t remote_rows = 0;
  for (std::uint64_t row = first; row < end;) {
    const RowRange& slice = range_of(table.slices(), row);
    const std::uint64_t rows = std::min(end, slice.end()) - row;
    if (!here.holds(row)) {
      reads_.add(slice.rank, (row - slice.first) * stride, rows * stride);
      remote_rows += rows;
    }
    row += rows;
  }
  reads_.start();
  reads_.wait();
  table.remote_rows() += remote_rows;
  if (remote_rows == count) return reads_.data();

  // This host's rows go between the remote ones before them and those after.
  const std::uint64_t first_here = std::max(first, here.first);
  const Row before_end = reads_.data() + (first_here - first) * stride;
  joined_.resize(count * stride);
  std::byte* out = std::copy(reads_.data(), before_end, joined_.data());
  out = std::copy_n(here.at(first_here), (count - remote_rows) * stride, out);
  std::copy(before_end, reads_.data() + remote_rows * stride, out);
  return joined_.data();
}

}  // namespace farhop::store
