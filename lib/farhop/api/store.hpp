// A shard set in the cluster's memory. These classes are handles: copies are cheap, refer to the
// same data, and may outlive the Store that gave them. The data stay until Store::close, or else
// until the cluster finishes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "farhop/api/batch.hpp"
#include "farhop/api/cluster.hpp"
#include "farhop/sample/kinds.hpp"

namespace farhop {

namespace api {
struct StoreState;
struct TensorState;
}  // namespace api

// A writable float32 node tensor that starts as zeros.
struct NewTensor {
  std::string name;
  std::uint64_t width = 0;
  std::string node_type = {};  // in a graph with types
};

struct EdgeType {
  std::string source;
  std::string relation;
  std::string target;

  // What options and batches call it. The relation alone does too, where no other type has it.
  std::string name() const { return source + "__" + relation + "__" + target; }
};

// Each host's copies of the remote rows and neighbour lists that its sampling needs most. There is
// a cache if `bytes` or `fanout` is given, and the job has several hosts.
struct CacheOptions {
  // For each host. Default: as much as pays for the work that the other members describe. Each
  // index of a sampler or loader adds 12 bytes for a cached edge, which neither this nor
  // Store::cache_bytes counts.
  std::optional<std::uint64_t> bytes = {};
  std::vector<std::int64_t> fanout = {};  // default: one hop that takes every neighbour
  // The job's seeds, as each host's first rank gives them. Default: every node.
  std::optional<Nodes> seeds = {};
  // With kLocal, a host expects those of its own shards.
  Order order = Order::kGiven;
  std::uint64_t batch_size = 1024;
  std::uint64_t epochs = 1;
  std::string node_type = {};  // of the seeds; without any, the default is all types
  FanoutOf fanout_of = {};
};

// The indexes that a store builds as it opens. docs/sampling.md says which kinds need which.
struct IndexOptions {
  std::string weight = {};  // the names of tensors
  std::string time = {};
  bool labor = false;
  bool neighbors = false;  // for strict negatives and a walk's q; it speeds up induced subgraphs
  Direction direction = Direction::kIn;  // the edges that they cover
};

// The same on every rank, but for `tensor_dir`, `threads` and the cache's seeds.
struct StoreOptions {
  // Only so many ranks (taken in turn from the hosts), or the ranks of so many hosts, hold shards.
  // The others only compute, and don't need the folder. 0 is no limit.
  int store_ranks = 0;
  int store_hosts = 0;
  // Without the edges there is no graph(), and only tensors take memory.
  bool edges = true;
  // Which of the set's tensors, and of the saved ones, to load. Default: all.
  std::optional<std::vector<std::string>> tensors = {};
  std::vector<NewTensor> new_tensors = {};
  // Where tensors are saved. Default: the shard folder.
  std::filesystem::path tensor_dir = {};
  // Whether saved tensors may be pushed to.
  bool saved_are_writable = false;
  // Whether a new tensor may take the name of a saved one, which save() then replaces.
  bool overwrite = false;
  // For loading, and the default of loaders. 0 is OMP_NUM_THREADS, or else this rank's share of its
  // cores.
  int threads = 0;
  // For Direction::kOut and kBoth. The shards must have been made with --out-edges.
  bool out_edges = false;
  CacheOptions cache = {};
  // With these, making a sampler, walker or loader is never collective, and one that needs another
  // index is refused.
  std::optional<IndexOptions> indexes = {};
};

class Graph {
 public:
  // Of all types together.
  std::uint64_t node_count() const;
  std::uint64_t edge_count() const;
  std::uint64_t node_count(const std::string& type) const;
  std::uint64_t edge_count(const std::string& type) const;

 private:
  friend api::Access;
  Graph(const api::Access& key, std::shared_ptr<const api::StoreState> state);
  std::shared_ptr<const api::StoreState> state_;
};

enum class Update { kReplace, kAdd };

// A row for each node, or for each edge.
class Tensor {
 public:
  const RowType& type() const;
  bool is_of_edges() const;
  bool is_writable() const;

  // During a push, each element is one that the row has held, but the row may be half way through.
  Rows pull(const Nodes& nodes) const;
  Rows pull(const Edges& edges) const;
  // Takes a row for each node. Once it returns, any rank's pull sees the change. Adds all count,
  // from any ranks at once and for a repeated node. Of a repeated node's replacements the last
  // stays.
  void push(const Nodes& nodes, std::span<const float> rows,
            Update update = Update::kReplace) const;

 private:
  friend api::Access;
  Tensor(const api::Access& key, std::shared_ptr<const api::TensorState> state);
  std::shared_ptr<const api::TensorState> state_;
};

class Store {
 public:
  // Collective. `folder` is what `farhop partition` wrote.
  Store(Cluster& cluster, const std::filesystem::path& folder, const StoreOptions& options = {});

  // Both are empty for a graph without types.
  std::vector<std::string> node_types() const;
  std::vector<EdgeType> edge_types() const;
  // Whether any node type has them, or the one named.
  bool has_text_ids() const;
  bool has_text_ids(const std::string& node_type) const;
  Graph graph() const;
  // Each name once, though several types may have it.
  std::vector<std::string> tensor_names() const;
  // Refuses a name that several types have.
  Tensor tensor(const std::string& name) const;
  // `type` names a node type, or else an edge type.
  std::vector<std::string> tensor_names(const std::string& type) const;
  Tensor tensor(const std::string& name, const std::string& type) const;
  // The size of this host's cache.
  std::uint64_t cache_bytes() const;
  // What StoreOptions::threads came to.
  int threads() const;

  // Not collective: this rank pulls the writable tensors that have changed, with every push that
  // has returned, and publishes them by one rename. Returns the names of the tensors whose saved
  // rows are this store's, as TYPE.NAME in a graph with types. Throws an InputError if this rank
  // doesn't see rank 0's folder, and an Error if another job has saved one of those names
  // meanwhile, in which case both are kept.
  std::vector<std::string> save() const;

  // Collective. Gives the store's memory back, with that of its cache, indexes and models. It saves
  // nothing. Later calls that need the data throw Error, and a second close does nothing.
  void close() const;

 private:
  friend api::Access;
  std::shared_ptr<const api::StoreState> state_;
};

}  // namespace farhop
