#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "farhop/engine/carried_column.hpp"
#include "farhop/engine/seed_column.hpp"
#include "farhop/engine/seed_options.hpp"
#include "farhop/sample/query.hpp"
#include "farhop/store/store.hpp"

namespace farhop::engine {

// A list of seeds in two orders: as given, and as it is cut into batches. Under Order::kLocal the
// second has one group of seeds for each part, and otherwise they are the same. A seed's "place" is
// its position in the second.
class Seeds {
 public:
  enum Storage {
    kSpread,  // collective: rank 0 reads the list, which is spread over the ranks
    kOwn,     // this rank reads it, and keeps it for itself
  };

  // The options have passed check_seed_options and check_seeds_fit, and the store has the tensor of
  // their times.
  Seeds(const store::Store& store, const SeedOptions& options, Storage storage = kSpread);
  Seeds(const Seeds&) = delete;

  rma::Cluster& cluster() const { return shards_.cluster(); }
  std::uint64_t size() const { return given_[kNodes]->rows(); }
  bool are_links() const { return given_[kTargets] != nullptr; }
  const sample::SeedTypes& types() const { return types_; }
  const std::vector<CarriedColumn>& carried() const { return carried_; }
  std::uint64_t batch_size() const { return batch_size_; }
  std::uint64_t batches() const { return divide_up(size(), batch_size_); }
  std::uint64_t size_of_batch(std::uint64_t batch) const {
    return std::min(batch_size_, size() - batch * batch_size_);
  }
  std::array<sample::Candidates, 2> negative_ends() const;
  // Of the list as given, and of the negatives' ends. It reads all of them.
  std::uint64_t checksum() const;

  const std::vector<std::uint64_t>& group_starts() const { return group_starts_; }
  std::size_t group_of(NodeId node) const;
  // For each rank, the places of the seeds that it holds the nodes of. Empty under Order::kGiven.
  store::Layout places_by_owner() const;
  // For each rank, the batches that it should take first.
  store::Layout queues() const;
  // Replaces each place by the one that would come there if each group were put in the random order
  // that `key` selects.
  void shuffle(std::span<std::uint64_t> places, std::uint64_t key) const;

  // What it gives stays until its next call. One thread uses it at a time.
  class Reader {
   public:
    explicit Reader(const Seeds& seeds) : seeds_{seeds}, readers_(seeds.given_.size()) {}

    sample::Query batch(std::uint64_t index);
    sample::Query at(std::span<const std::uint64_t> places);
    // In the user's order.
    sample::Query given(std::uint64_t first, std::uint64_t most);
    // For the seeds of the last call.
    std::span<const CarriedValues> carried() const { return carried_; }

   private:
    template <class Read>
    sample::Query read_columns(const std::vector<std::shared_ptr<SeedColumn>>& columns, Read read);

    const Seeds& seeds_;
    std::deque<SeedColumn::Reader> readers_;
    std::vector<CarriedValues> carried_;
  };

 private:
  // The query's, null where the seeds have none, and then the carried ones.
  using Columns = std::vector<std::shared_ptr<SeedColumn>>;

  // For a spread list these are collective, and rank 0 is the one that reads. For a rank's own list
  // they involve no other rank.
  void on_reading_rank(const std::function<void()>& step) const;
  template <class T>
  T from_reading_rank(const T& value) const;
  std::shared_ptr<SeedColumn> make_column(std::uint64_t rows, std::uint64_t row_bytes) const;

  void read(const store::Store& store, const SeedOptions& options);
  void read_negative_ends(const store::Store& store, const SeedOptions& options);
  void group_by_part();
  void group_column(std::size_t column);
  std::uint64_t group_end(std::size_t group) const {
    return group + 1 < group_starts_.size() ? group_starts_[group + 1] : size();
  }

  const store::Shards& shards_;
  sample::SeedTypes types_;
  Storage storage_;
  std::uint64_t batch_size_;
  bool grouped_;
  std::vector<CarriedColumn> carried_;
  Columns given_;
  Columns batched_;
  std::array<std::shared_ptr<SeedColumn>, 2> negative_ends_;  // null for every node
  std::vector<std::uint64_t> group_starts_{0};
};

}  // namespace farhop::engine
