// Private. What lies behind the public handles, and the way in and out of them.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "farhop/api/session.hpp"
#include "farhop/api/store.hpp"
#include "farhop/sample/batch.hpp"
#include "farhop/sample/source.hpp"
#include "farhop/store/store.hpp"

namespace farhop::api {

struct Access {
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }
  template <class Handle, class State>
  static Handle make(std::shared_ptr<State> state) {
    // The key keeps a list such as {0} from matching these constructors.
    return Handle(Access{}, std::move(state));
  }
};

// The tables' rows may be read only during a Session::Use.
struct StoreState {
  std::shared_ptr<Session> session;
  std::optional<store::Shards> shards;
  std::optional<store::Store> store;
  bool has_edges = false;
  // By their descriptions. Only collective calls use this, so it needs no lock.
  mutable std::map<std::string, std::shared_ptr<const sample::Source>> indexes;
};

struct BatchState {
  BatchState(std::shared_ptr<const StoreState> from, const sample::Batch& sampled,
             sample::Options drawn_by);

  std::shared_ptr<const StoreState> source;
  sample::Batch batch;
  sample::Options options;
  std::vector<std::int64_t> nodes_per_hop;
  std::vector<std::int64_t> edges_per_hop;
  std::vector<std::int64_t> seed_index;
  std::vector<std::int64_t> owners;
  // Made on first use, as pulls and inference don't need it.
  mutable std::once_flag edge_index_made;
  mutable Buffer<std::int64_t> edge_index;
};

// The nodes of `batch` if there is one, else `ids`.
struct NodesState {
  UserIds ids;
  std::shared_ptr<const BatchState> batch;
};

struct RowsState {
  RowsState(RowType row, std::size_t rows)
      : type{std::move(row)}, size{rows}, bytes(rows * type.bytes()) {}

  RowType type;
  std::size_t size;
  Buffer<std::byte> bytes;
};

// The nodes in a store's own numbering. Refuses any that it doesn't have.
std::vector<NodeId> find_nodes(const StoreState& store, const Nodes& nodes);
// Refuses a batch that another store gave, as its positions mean nothing in this one.
void require_source(const BatchState& batch, const StoreState& store);

}  // namespace farhop::api
