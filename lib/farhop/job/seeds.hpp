#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "farhop/job/seed_files.hpp"
#include "farhop/sample/query.hpp"
#include "farhop/store/store.hpp"

namespace farhop::job {

// A job's seeds, cut into batches. The list is sharded like a tensor.
class Seeds {
 public:
  // Collective. Only rank 0 reads the files.
  Seeds(const store::Store& store, const SeedOptions& options);

  std::uint64_t size() const { return given_[kNodes]->end_row(); }
  bool are_links() const { return given_[kTargets] != nullptr; }
  std::uint64_t batch_size() const { return batch_size_; }
  std::uint64_t batches() const { return divide_up(size(), batch_size_); }
  // Of the list as given. It reads all of it.
  std::uint64_t checksum() const;
  // For each rank, the batches that it should take first.
  store::Layout queues() const;

  // The batches take the groups one after another. Under Order::kGiven there is one.
  const std::vector<std::uint64_t>& group_starts() const { return group_starts_; }
  std::size_t group_of(NodeId node) const;

  // What it gives stays until its next call. One thread uses it at a time.
  class Reader {
   public:
    explicit Reader(const Seeds& seeds) : seeds_{seeds} {}

    sample::Query batch(std::uint64_t index);
    // The batch that would be there if each group were put in the random order that `key` selects.
    sample::Query shuffled_batch(std::uint64_t index, std::uint64_t key);
    // In the user's order.
    sample::Query given(std::uint64_t first, std::uint64_t most);

   private:
    const Seeds& seeds_;
    std::array<store::RangeFetch, kSeedColumns> ranges_;
    std::array<Buffer<std::byte>, kSeedColumns> shuffled_;
    Buffer<std::uint64_t> places_;
    store::Fetch<std::uint64_t> fetch_;
  };

 private:
  using Columns = std::array<const store::Table*, kSeedColumns>;

  const store::Table& make_table(std::uint64_t rows, std::size_t column);
  void read_files(const store::Store& store, const SeedOptions& options);
  void group_by_part();
  void group_column(std::size_t column);
  std::uint64_t group_end(std::size_t group) const {
    return group + 1 < group_starts_.size() ? group_starts_[group + 1] : size();
  }

  const store::Shards& shards_;
  std::uint64_t batch_size_;
  std::vector<std::unique_ptr<store::Table>> tables_;
  Columns given_{};
  Columns batched_{};
  bool grouped_;
  std::vector<std::uint64_t> group_starts_{0};
};

}  // namespace farhop::job
