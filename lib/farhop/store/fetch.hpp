#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "farhop/core/buffer.hpp"
#include "farhop/core/ids.hpp"
#include "farhop/rma/reads.hpp"
#include "farhop/store/table.hpp"

namespace farhop::store {

// Makes rows of a table readable, in one round trip at most. Rows on this host, or in its cache,
// are used where they lie; the others land in this object, and stay until its next start. One
// thread uses it at a time. Index is NodeId or std::uint64_t.
template <class Index>
class Fetch {
 public:
  static constexpr std::uint64_t kWholeRows = -1;

  // `rows` may repeat, and must stay as it is while the results are used. Only the first `bytes` of
  // each row are moved. Other work may be done before the results are asked for.
  Fetch& start(const Table& table, std::span<const Index> rows, std::uint64_t bytes = kWholeRows);

  std::span<const Row> addresses();

  // Calls visit(i, address) for the rows from `begin` to `end` in order, loading ahead of it.
  template <class Visit>
  void for_each(std::size_t begin, std::size_t end, Visit visit);
  template <class Visit>
  void for_each(Visit visit) {
    for_each(0, rows_.size(), visit);
  }

  // For rows that are one T each.
  template <class T>
  void copy_to(std::span<T> out) {
    for_each([out](std::size_t i, Row row) { std::memcpy(&out[i], row, sizeof(T)); });
  }
  // Packs as many rows as fill `out`, from row `begin` on.
  void pack(std::size_t begin, std::span<std::byte> out);

 private:
  void find_remote(std::size_t begin, std::size_t end);
  void take_cached(std::size_t begin);
  void request_remote(std::size_t begin);

  template <class Locate, class Visit>
  void walk(std::size_t begin, std::size_t end, Locate locate, Visit visit) const;

  const Table* table_ = nullptr;
  std::span<const Index> rows_;
  std::uint64_t bytes_ = 0;
  Buffer<Row> addresses_;
  Buffer<std::uint64_t> remote_;
  Buffer<std::uint64_t> scratch_;
  struct Landing {
    std::size_t index;
    std::uint64_t place;
  };
  Buffer<Landing> landings_;
  rma::Reads reads_;
  bool landed_ = false;
};

using NodeFetch = Fetch<NodeId>;

// Makes a range of rows readable as one block.
class RangeFetch {
 public:
  // The rows stay until the next call.
  Row get(const Table& table, std::uint64_t first, std::uint64_t count);

  template <class T>
  std::span<const T> get_as(const Table& table, std::uint64_t first, std::uint64_t count) {
    return {reinterpret_cast<const T*>(get(table, first, count)),
            count * table.row_bytes() / sizeof(T)};
  }

 private:
  rma::Reads reads_;
  Buffer<std::byte> joined_;
};

template <class Index>
template <class Locate, class Visit>
void Fetch<Index>::walk(std::size_t begin, std::size_t end, Locate locate, Visit visit) const {
  constexpr std::size_t kSmallRowsAhead = 128;
  constexpr std::size_t kBurst = 64;
  constexpr std::size_t kLargeRowsAhead = 12;
  const std::size_t size = rows_.size();
  const std::uint64_t bytes = bytes_;
  if (bytes <= kCacheLine / 4) {
    // In bursts: a tight loop gets more loads under way at once.
    for (std::size_t first = begin; first < end; first += kBurst) {
      const std::size_t last = std::min(first + kBurst, end);
      const std::size_t asked = std::min(last + kSmallRowsAhead, size);
#pragma GCC unroll 8
      for (std::size_t i = first + kSmallRowsAhead; i < asked; ++i)
        __builtin_prefetch(locate(i), 0, 2);
      for (std::size_t i = first; i < last; ++i) visit(i, locate(i));
    }
  } else {
    for (std::size_t i = begin; i < end; ++i) {
      if (i + kLargeRowsAhead < size) prefetch_row(locate(i + kLargeRowsAhead), bytes);
      visit(i, locate(i));
    }
  }
}

template <class Index>
template <class Visit>
void Fetch<Index>::for_each(std::size_t begin, std::size_t end, Visit visit) {
  if (table_->is_all_here()) {
    walk(
        begin, end,
        [here = table_->here(), rows = rows_.data()](std::size_t i) { return here.at(rows[i]); },
        visit);
  } else {
    walk(begin, end, [found = addresses().data()](std::size_t i) { return found[i]; }, visit);
  }
}

}  // namespace farhop::store
