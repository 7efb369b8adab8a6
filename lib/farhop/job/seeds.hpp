#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "farhop/core/text.hpp"
#include "farhop/store/store.hpp"

namespace farhop::job {

enum class Order {
  kGiven,
  kLocal,  // grouped by part, and otherwise as given
};

struct SeedOptions {
  io::Path nodes;  // empty: every node, in input order
  std::uint64_t batch_size = 1024;
  Order order = Order::kGiven;
  Notify note = [](const std::string&) {};  // called on rank 0 only
};

// A job's seed nodes, cut into batches. The list is sharded like a tensor.
class Seeds {
 public:
  // Collective. Only rank 0 reads the file.
  Seeds(const store::Store& store, const SeedOptions& options);

  std::uint64_t size() const { return given_->end_row(); }
  std::uint64_t batch_size() const { return batch_size_; }
  std::uint64_t batches() const { return divide_up(size(), batch_size_); }
  // Of the list as given. It reads all of it.
  std::uint64_t checksum() const;
  // For each rank, the batches that it should take first.
  store::Layout queues() const;

  // Both results stay until `fetch` is used again. The second is in the user's order.
  std::span<const NodeId> batch(std::uint64_t index, store::RangeFetch& fetch) const;
  std::span<const NodeId> given(std::uint64_t first, std::uint64_t most,
                                store::RangeFetch& fetch) const;

  struct ShuffleBuffers {
    Buffer<std::uint64_t> places;
    Buffer<NodeId> seeds;
    store::Fetch<std::uint64_t> fetch;
  };
  // The batch that would be there if each group were put in the random order that `key` selects.
  // It stays until `buffers` are used again.
  std::span<const NodeId> shuffled_batch(std::uint64_t index, std::uint64_t key,
                                         ShuffleBuffers& buffers) const;

  // The batches take the groups one after another. Under Order::kGiven there is one.
  const std::vector<std::uint64_t>& group_starts() const { return group_starts_; }
  std::size_t group_of(NodeId node) const;

 private:
  std::unique_ptr<store::Table> make_table(std::uint64_t rows) const;
  void read_list(const store::IdMap& ids, const SeedOptions& options);
  void group_by_part();
  const store::Table& batched() const { return grouped_ ? *grouped_ : *given_; }
  std::uint64_t group_end(std::size_t group) const {
    return group + 1 < group_starts_.size() ? group_starts_[group + 1] : size();
  }

  const store::Shards& shards_;
  std::uint64_t batch_size_;
  std::unique_ptr<store::Table> listed_;
  std::unique_ptr<store::Table> grouped_;
  const store::Table* given_;
  std::vector<std::uint64_t> group_starts_{0};
};

}  // namespace farhop::job
