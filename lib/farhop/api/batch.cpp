#include "farhop/api/batch.hpp"

#include <algorithm>

#include "farhop/api/state.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop {
namespace {

std::shared_ptr<const api::NodesState> state_of(UserIds ids) {
  return std::make_shared<api::NodesState>(api::NodesState{.ids = std::move(ids)});
}

UserIds ids_of(const api::NodesState& nodes) {
  if (!nodes.batch) return nodes.ids;
  const api::StoreState& source = *nodes.batch->source;
  const api::Session::Use use{*source.session};
  return source.store->ids().ids_of(nodes.batch->batch.nodes);
}

}  // namespace

std::vector<NodeId> api::find_nodes(const StoreState& store, const Nodes& nodes) {
  const NodesState& state = *Access::state(nodes);
  if (!state.batch) return store.store->ids().require(state.ids);
  if (state.batch->source.get() != &store) return store.store->ids().require(ids_of(state));
  return {state.batch->batch.nodes.begin(), state.batch->batch.nodes.end()};
}

void api::require_source(const BatchState& batch, const StoreState& store) {
  if (batch.source.get() == &store) return;
  reject("the batch was sampled from another Store. Sample it from this one's graph().");
}

api::BatchState::BatchState(std::shared_ptr<const StoreState> from, const sample::Batch& sampled,
                            sample::Options drawn_by)
    : source{std::move(from)},
      batch{sampled},
      options{std::move(drawn_by)},
      nodes_per_hop{batch.nodes_per_hop()},
      edges_per_hop{batch.edges_per_hop()},
      seed_index(batch.seed_index.begin(), batch.seed_index.end()),
      owners(batch.trees.size()) {
  batch.owners(0, owners);
}

Nodes::Nodes(const api::Access& /*key*/, std::shared_ptr<const api::NodesState> state)
    : state_{std::move(state)} {}
Nodes::Nodes() : Nodes(IntegerIds{}) {}
Nodes::Nodes(IntegerIds ids) : state_{state_of(std::move(ids))} {}
Nodes::Nodes(std::span<const std::int64_t> ids) : Nodes(IntegerIds(ids.begin(), ids.end())) {}
Nodes::Nodes(std::initializer_list<std::int64_t> ids) : Nodes(IntegerIds(ids)) {}
Nodes::Nodes(TextIds ids) : state_{state_of(std::move(ids))} {}
Nodes::Nodes(std::initializer_list<std::string> ids) : Nodes(TextIds(ids)) {}

std::size_t Nodes::size() const {
  return state_->batch ? state_->batch->batch.nodes.size() : id_count(state_->ids);
}

IntegerIds Nodes::integer_ids() const {
  UserIds ids = ids_of(*state_);
  if (auto* numbers = std::get_if<IntegerIds>(&ids)) return std::move(*numbers);
  IntegerIds numbers;
  for (const std::string& text : std::get<TextIds>(ids)) {
    const auto number = parse_integer_id(text);
    if (!number) reject("the node id '{}' is text. Use text_ids().", text);
    numbers.push_back(*number);
  }
  return numbers;
}

TextIds Nodes::text_ids() const {
  UserIds ids = ids_of(*state_);
  if (auto* texts = std::get_if<TextIds>(&ids)) return std::move(*texts);
  TextIds texts;
  for (const std::int64_t id : std::get<IntegerIds>(ids)) texts.push_back(std::to_string(id));
  return texts;
}

Edges::Edges(const api::Access& /*key*/, std::shared_ptr<const api::BatchState> state)
    : state_{std::move(state)} {}
std::size_t Edges::size() const { return ids().size(); }
std::span<const std::int64_t> Edges::ids() const { return state_->batch.edge_ids; }

Batch::Batch(const api::Access& /*key*/, std::shared_ptr<const api::BatchState> state)
    : state_{std::move(state)} {}

Nodes Batch::nodes() const {
  return api::Access::make<Nodes>(
      std::make_shared<api::NodesState>(api::NodesState{.batch = state_}));
}

Edges Batch::edges() const { return api::Access::make<Edges>(state_); }

std::span<const std::int64_t> Batch::edge_index() const {
  std::call_once(state_->edge_index_made, [&index = state_->edge_index, &batch = state_->batch] {
    index.resize(2 * batch.sources.size());
    std::ranges::copy(batch.sources, index.begin());
    batch.targets(0, std::span{index}.subspan(batch.sources.size()));
  });
  return state_->edge_index;
}

std::span<const std::int64_t> Batch::num_sampled_nodes() const { return state_->nodes_per_hop; }
std::span<const std::int64_t> Batch::num_sampled_edges() const { return state_->edges_per_hop; }
std::span<const std::int64_t> Batch::seed_index() const { return state_->seed_index; }
std::span<const std::int64_t> Batch::batch() const { return state_->owners; }
std::span<const float> Batch::edge_label() const { return state_->batch.link_labels; }

std::span<const std::int64_t> Batch::edge_label_index() const {
  return edge_label().empty() ? std::span<const std::int64_t>{} : seed_index();
}

Rows::Rows(const api::Access& /*key*/, std::shared_ptr<const api::RowsState> state)
    : state_{std::move(state)} {}
std::size_t Rows::size() const { return state_->size; }
const RowType& Rows::type() const { return state_->type; }
std::span<const std::byte> Rows::bytes() const { return state_->bytes; }

std::vector<float> Rows::to_floats() const {
  std::vector<float> floats(size() * width());
  convert(type().dtype, bytes().data(), floats);
  return floats;
}

void Rows::require_type(bool floating, bool has_sign, std::size_t element_bytes) const {
  const DType held = type().dtype;
  if (floating == is_float(held) && (floating || has_sign == is_signed_integer(held)) &&
      element_bytes == size_of(held)) {
    return;
  }
  reject("these rows hold {}. Ask for that type, or use to_floats().", name_of(held));
}

}  // namespace farhop
