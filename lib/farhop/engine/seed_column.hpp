#pragma once

#include <memory>
#include <span>

#include "farhop/sample/query.hpp"
#include "farhop/store/fetch.hpp"
#include "farhop/store/shards.hpp"

namespace farhop::engine {

// One value for each seed. A job's list is spread over the ranks like a tensor, and a list that one
// rank keeps for itself lies in that rank's memory.
class SeedColumn {
 public:
  // In this rank's memory.
  SeedColumn(std::uint64_t rows, std::uint64_t row_bytes);
  // Collective. Spread over the ranks that hold the shards.
  SeedColumn(const store::Shards& shards, std::uint64_t rows, std::uint64_t row_bytes);
  // The rows of a table, which is only read.
  explicit SeedColumn(const store::Table& table);

  std::uint64_t rows() const { return rows_; }
  std::uint64_t row_bytes() const { return row_bytes_; }
  void write(std::uint64_t first, std::span<const std::byte> rows);
  // For a column of nodes.
  sample::Candidates as_candidates() const;

  // What it gives stays until its next call. One thread uses it at a time.
  class Reader {
   public:
    // Fewer than `most` at the column's end.
    std::span<const std::byte> range(const SeedColumn& column, std::uint64_t first,
                                     std::uint64_t most);
    std::span<const std::byte> at(const SeedColumn& column, std::span<const std::uint64_t> places);

   private:
    store::RangeFetch range_;
    store::Fetch<std::uint64_t> scattered_;
    Buffer<std::byte> packed_;
  };

 private:
  std::uint64_t rows_;
  std::uint64_t row_bytes_;
  Buffer<std::byte> own_;
  std::unique_ptr<store::Table> spread_;
  const store::Table* table_ = nullptr;  // null if the rows are in own_
};

}  // namespace farhop::engine
