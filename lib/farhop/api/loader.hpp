// Whole batches for a list of seeds, in order, made ahead on threads of their own.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "farhop/api/sampler.hpp"

namespace farhop {

namespace api {
struct EpochState;
struct LoaderState;
}  // namespace api

// In both lists, `times` and `labels` are empty or have one for each seed.
struct NodeList {
  Nodes nodes;
  std::vector<Time> times = {};
};

struct LinkList {
  Nodes sources;
  Nodes targets;
  std::vector<float> labels = {};  // default: 1
  std::vector<Time> times = {};
};

// The nodes for which a mask is true. It has a value for each node, in the order of the input, or
// names a node tensor of zeros and ones. As in PyG, a seed's input_id is its place in the mask.
struct NodeMask {
  std::variant<std::vector<bool>, std::string> mask;
  std::vector<Time> times = {};
};

// Seeds in any file that `farhop sample` reads. Each rank reads the file that it names.
struct SeedFile {
  std::filesystem::path path;  // empty: every node
  bool links = false;
  std::filesystem::path times = {};  // as --seed-times
  std::string date_format = {};
  std::vector<std::string> columns = {};  // others of the file, for the batches to carry
};

struct LoaderOptions {
  SamplerOptions sampling = {};
  std::uint64_t batch_size = 1024;
  bool shuffle = false;  // anew in each epoch
  Split split = Split::kNone;
  Order order = Order::kGiven;
  // The tensors whose rows each batch holds. Default: all of the store's.
  std::optional<std::vector<std::string>> tensors = {};
  int threads = 0;   // that compute at once; 0 is as many as the store loaded with
  int prefetch = 0;  // the most batches that are made ahead; 0 is enough to keep the threads busy
  // Whether to leave out the seeds that don't fill a batch, under Split::kEven on every rank.
  bool drop_last = false;
  // The nodes that these ends of negatives are drawn from. Default: all.
  std::optional<Nodes> negative_sources = {};
  std::optional<Nodes> negative_targets = {};
  // In place of `sampling` and `tensors`. A batch then has the arrays walks, steps and input_id.
  std::optional<WalkerOptions> walk = {};
};

// One pass over a loader's seeds. Its threads end when its last copy does, finished or not.
class Epoch {
 public:
  // Nothing after the last batch.
  std::optional<Batch> next() const;
  // Returns true once next() has no need to wait, or false after that time.
  bool wait_for(std::chrono::duration<double> time) const;

  // For a range-based for loop, which takes the batches that are left.
  class Iterator {
   public:
    explicit Iterator(const Epoch& epoch) : epoch_{&epoch}, batch_{epoch.next()} {}

    const Batch& operator*() const { return *batch_; }
    Iterator& operator++() {
      batch_.reset();  // first, so that its memory can go into a later batch
      batch_ = epoch_->next();
      return *this;
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batch_; }

   private:
    const Epoch* epoch_;
    std::optional<Batch> batch_;
  };
  Iterator begin() const { return Iterator{*this}; }
  static std::default_sentinel_t end() { return {}; }

 private:
  friend api::Access;
  Epoch(const api::Access& key, std::shared_ptr<api::EpochState> state);
  std::shared_ptr<api::EpochState> state_;
};

// A handle that threads may share. Making and closing one are collective only if its sampling needs
// an index, as for a NeighborSampler.
//
// Under Split::kNone, batch k of epoch e is what `farhop sample` writes as that batch for the same
// seeds and options. Under Split::kEven, every rank must pass the same seeds and options, and
// make such loaders in the same order. One that differs from an earlier rank is refused.
class Loader {
 public:
  Loader(const Store& store, const NodeList& seeds, const LoaderOptions& options);
  Loader(const Store& store, const NodeMask& seeds, const LoaderOptions& options);
  Loader(const Store& store, const LinkList& seeds, const LoaderOptions& options);
  Loader(const Store& store, const SeedFile& seeds, const LoaderOptions& options);

  // Those that it was given.
  std::uint64_t seed_count() const;
  // This rank's batches in each epoch.
  std::uint64_t size() const;
  // Starts to make them. A batch may be kept for any time; an array's memory is used again once the
  // batch's last copy, and the last Rows of that array, are gone.
  Epoch epoch(std::uint64_t number = 0) const;

  // Its epochs then throw Error. Batches that were taken stay as they are.
  void close() const;

 private:
  std::shared_ptr<api::LoaderState> state_;
};

}  // namespace farhop
