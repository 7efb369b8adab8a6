#include "farhop/api/store.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "farhop/api/state.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/rma/cores.hpp"

namespace farhop {

struct api::TensorState {
  std::shared_ptr<const StoreState> source;
  const store::Tensor* tensor;
};

namespace {

using api::Access;
using Use = api::Session::Use;

template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& items) {
  std::vector<std::string> names(items.size());
  std::ranges::transform(items, names.begin(), &Named::name);
  return names;
}

std::string describe(const StoreOptions& options) {
  std::vector<std::pair<std::string, std::uint64_t>> new_tensors;
  new_tensors.reserve(options.new_tensors.size());
  for (const auto& [name, width] : options.new_tensors) new_tensors.emplace_back(name, width);
  return fmt::format(
      "(store_ranks {}, store_hosts {}, edges {}, tensors {}, new_tensors {}, "
      "saved_are_writable {}, overwrite {}, out_edges {})",
      options.store_ranks, options.store_hosts, options.edges,
      options.tensors ? fmt::format("{}", *options.tensors) : "all", new_tensors,
      options.saved_are_writable, options.overwrite, options.out_edges);
}

store::Contents contents_for(const StoreOptions& options, const store::Shards& shards) {
  store::Contents contents{.edges = options.edges,
                           .out_edges = options.out_edges,
                           .tensors = shards.tensors(),
                           .saved_are_writable = options.saved_are_writable};
  const std::vector<std::string> stored = names_of(contents.tensors);
  const std::vector<std::string>& wanted = options.tensors ? *options.tensors : stored;
  for (const std::string& name : wanted) {
    if (std::ranges::count(stored, name) != 0) continue;
    reject("{} has no tensor '{}'. It has {}.", shards.folder(), name, stored);
  }
  const std::vector<std::string> made = names_of(options.new_tensors);
  for (const auto& [name, width] : options.new_tensors) {
    shards.check_new_name(name, options.overwrite);
    if (std::ranges::count(made, name) > 1) reject("two new tensors are named {}.", name);
    if (width == 0 || width > store::NewTensor::kWidest) {
      reject("the new tensor {} has a width of {}. Give 1 to {}.", name, width,
             with_commas(store::NewTensor::kWidest));
    }
    contents.new_tensors.push_back({name, width});
  }
  std::erase_if(contents.tensors, [&](const shard::TensorInfo& tensor) {
    return std::ranges::count(wanted, tensor.name) == 0 ||
           std::ranges::count(made, tensor.name) != 0;
  });
  return contents;
}

const store::Tensor& tensor_of(const api::TensorState& state, shard::Domain domain) {
  if (state.tensor->domain == domain) return *state.tensor;
  reject("the tensor {0} has a row for each {1}. Pull it with a batch's {1}s().",
         state.tensor->name, domain == shard::Domain::kNodes ? "edge" : "node");
}

}  // namespace

Store::Store(Cluster& cluster, const std::filesystem::path& folder, const StoreOptions& options) {
  const auto state = std::make_shared<api::StoreState>();
  state->session = Access::state(cluster);
  state->has_edges = options.edges;
  const Use use{*state->session};
  rma::Cluster& ranks = use.cluster();
  api::require_same(ranks, describe(options));
  ranks.agree([&] {
    if (std::min({options.store_ranks, options.store_hosts, options.threads}) >= 0) return;
    reject("store_ranks, store_hosts and threads can't be negative. Give 0 for the default.");
  });
  const int fair_share = rma::find_cores(ranks).fair_share;
  store::Shards& shards =
      state->shards.emplace(ranks, folder, store::Holders{options.store_ranks, options.store_hosts},
                            options.threads > 0 ? options.threads : fair_share);
  shards.open_saved(options.tensor_dir);
  state->store.emplace(shards, ranks.agree_on([&] { return contents_for(options, shards); }));
  // No rank may push to a table that its owner has yet to make.
  ranks.barrier();
  state_ = state;
}

bool Store::has_text_ids() const { return state_->store->ids().is_text(); }

Graph Store::graph() const {
  if (!state_->has_edges) reject("the store was opened with edges = false, so it has no graph.");
  return Access::make<Graph>(state_);
}

std::vector<std::string> Store::tensor_names() const { return names_of(state_->store->tensors()); }

Tensor Store::tensor(const std::string& name) const {
  const store::Tensor* tensor = state_->store->find(name);
  if (tensor == nullptr) reject("the store has no tensor '{}'. It has {}.", name, tensor_names());
  return Access::make<Tensor>(std::make_shared<api::TensorState>(api::TensorState{state_, tensor}));
}

std::vector<std::string> Store::save() const {
  const Use use{*state_->session};
  return state_->store->save();
}

Graph::Graph(const api::Access& /*key*/, std::shared_ptr<const api::StoreState> state)
    : state_{std::move(state)} {}
std::uint64_t Graph::node_count() const { return state_->shards->manifest().nodes(); }
std::uint64_t Graph::edge_count() const { return state_->shards->manifest().edges(); }

Tensor::Tensor(const api::Access& /*key*/, std::shared_ptr<const api::TensorState> state)
    : state_{std::move(state)} {}
const RowType& Tensor::type() const { return state_->tensor->row; }
bool Tensor::is_writable() const { return state_->tensor->writable; }

Rows Tensor::pull(const Nodes& nodes) const {
  const api::StoreState& source = *state_->source;
  const Use use{*source.session};
  const store::Tensor& tensor = tensor_of(*state_, shard::Domain::kNodes);
  const auto rows = std::make_shared<api::RowsState>(tensor.row, nodes.size());
  source.store->pull(tensor, api::find_nodes(source, nodes), rows->bytes);
  return Access::make<Rows>(rows);
}

Rows Tensor::pull(const Edges& edges) const {
  const Use use{*state_->source->session};
  const store::Tensor& tensor = tensor_of(*state_, shard::Domain::kEdges);
  const api::BatchState& sampled = *Access::state(edges);
  api::require_source(sampled, *state_->source);
  const auto rows = std::make_shared<api::RowsState>(tensor.row, edges.size());
  store::Fetch<EdgePosition>{}.start(*tensor.table, sampled.batch.positions).pack(0, rows->bytes);
  return Access::make<Rows>(rows);
}

void Tensor::push(const Nodes& nodes, std::span<const float> rows, Update update) const {
  const api::StoreState& source = *state_->source;
  const Use use{*source.session};
  source.store->push(*state_->tensor, api::find_nodes(source, nodes), rows,
                     update == Update::kAdd ? rma::Update::kAdd : rma::Update::kReplace);
}

}  // namespace farhop
