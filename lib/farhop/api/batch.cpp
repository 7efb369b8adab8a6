#include "farhop/api/batch.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "farhop/api/state.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/engine/byte_spool.hpp"

namespace farhop {
namespace {

using shard::Domain;

std::shared_ptr<const api::NodesState> state_of(UserIds ids) {
  return std::make_shared<api::NodesState>(api::NodesState{.ids = std::move(ids)});
}

const shard::Types& types_of(const api::BatchState& batch) {
  return batch.origin->store->manifest();
}

std::string prefix_of(const api::BatchState& batch) {
  return batch.part ? types_of(batch).type(batch.part->first, batch.part->second).array("") : "";
}

// Refuses a typed batch that is whole, or a part of the other domain.
void require_part(const api::BatchState& batch, Domain domain, std::string_view call) {
  if (!types_of(batch).is_typed || (batch.part && batch.part->first == domain)) return;
  reject("the graph has types, so {0}() needs one of {1}: call of(TYPE).{0}().", call,
         domain == Domain::kNodes ? "nodes" : "edges");
}

// The part that describes the seeds, unless it is a part already.
api::BatchState part_of_seeds(api::BatchState batch) {
  if (batch.part || !types_of(batch).is_typed || batch.whole->sampled->hops() == 0) return batch;
  const auto& [nodes, targets, links] = batch.whole->sampled->seed_types;
  batch.part = {links ? Domain::kEdges : Domain::kNodes, links.value_or(nodes)};
  return batch;
}

// Empty if the batch has no such array.
template <class T = std::int64_t>
std::span<const T> values_of(const api::BatchState& batch, std::string_view name) {
  const auto array = batch.whole->find(prefix_of(batch).append(name));
  return array != nullptr ? engine::values_in<T>(array->bytes) : std::span<const T>{};
}

std::span<const std::int64_t> values_of(const api::BatchState& batch, Domain domain,
                                        std::string_view name) {
  require_part(batch, domain, name);
  return values_of(batch, name);
}

std::vector<std::string> names_in(const api::BatchState& batch) {
  const std::string prefix = prefix_of(batch);
  std::vector<std::string> names;
  for (const auto& array : batch.whole->arrays) {
    if (array->name.starts_with(prefix)) names.push_back(array->name.substr(prefix.size()));
  }
  return names;
}

std::shared_ptr<const engine::WholeArray> array_of(const api::BatchState& batch,
                                                   const std::string& name) {
  if (auto array = batch.whole->find(prefix_of(batch) + name)) return array;
  if (auto array = batch.whole->find(prefix_of(part_of_seeds(batch)) + name);
      array && (name == engine::kInputId || name == engine::kSeedTime)) {
    return array;
  }
  reject("the batch has no array '{}'. It has {}.", name, names_in(batch));
}

TypeIndex type_of(const api::BatchState& batch) {
  return batch.part ? batch.part->second : kOnlyType;
}

// None in a batch of walks.
std::span<const NodeId> nodes_in(const api::BatchState& batch) {
  const auto& sets = batch.whole->sampled->node_sets;
  return sets.empty() ? std::span<const NodeId>{} : sets[type_of(batch)].nodes;
}

UserIds ids_of(const api::NodesState& nodes) {
  if (!nodes.batch) return nodes.ids;
  if (const auto held = nodes.batch->whole->find(prefix_of(*nodes.batch) + "n_id")) {
    if (held->texts) return *held->texts;
    const auto ids = engine::values_in<std::int64_t>(held->bytes);
    return IntegerIds(ids.begin(), ids.end());
  }
  const api::StoreState& source = *nodes.batch->origin->store;
  const api::Use use{source.lifetime()};
  return source.store().ids(type_of(*nodes.batch)).ids_of(nodes_in(*nodes.batch));
}

}  // namespace

Batch api::make_batch(std::shared_ptr<const BatchOrigin> origin,
                      std::shared_ptr<const engine::WholeBatch> whole) {
  return Access::make<Batch>(
      std::make_shared<BatchState>(BatchState{std::move(origin), std::move(whole)}));
}

std::shared_ptr<api::RowsState> api::make_rows(const RowType& type, std::size_t size) {
  return std::make_shared<RowsState>(RowsState{type, size, Buffer<std::byte>(size * type.bytes())});
}

std::vector<NodeId> api::find_nodes(const StoreState& store, TypeIndex type, const Nodes& nodes) {
  const NodesState& state = *Access::state(nodes);
  const store::IdMap& ids = store.store().ids(type);
  if (!state.batch) return ids.require(state.ids);
  if (state.batch->origin->store.get() != &store) return ids.require(ids_of(state));
  require_type(store, {Domain::kNodes, type}, *state.batch);
  const std::span<const NodeId> found = nodes_in(*state.batch);
  return {found.begin(), found.end()};
}

void api::require_type(const StoreState& store, AnyType wanted, const BatchState& batch) {
  const auto [domain, type] = wanted;
  if (batch.whole->sampled->hops() == 0 && domain == Domain::kEdges) {
    reject("a batch of walks has no edges.");
  }
  if (type_of(batch) == type) return;
  reject("that takes {} of the type {}, and these are of {}.",
         domain == Domain::kNodes ? "nodes" : "edges", store.manifest().type(domain, type).name,
         store.manifest().type(domain, type_of(batch)).name);
}

const sample::Batch& api::sampled_from(const StoreState& store, const BatchState& batch) {
  if (batch.origin->store.get() == &store) return *batch.whole->sampled;
  reject("the batch was sampled from another Store. Sample it from this one's graph().");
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
  return state_->batch ? nodes_in(*state_->batch).size() : id_count(state_->ids);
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
std::span<const std::int64_t> Edges::ids() const { return values_of(*state_, "e_id"); }

Batch::Batch(const api::Access& /*key*/, std::shared_ptr<const api::BatchState> state)
    : state_{std::move(state)} {}

Batch Batch::of(const std::string& type) const {
  return api::Access::make<Batch>(std::make_shared<api::BatchState>(
      api::BatchState{state_->origin, state_->whole, types_of(*state_).type_called(type)}));
}

Nodes Batch::nodes() const {
  require_part(*state_, Domain::kNodes, "nodes");
  return api::Access::make<Nodes>(
      std::make_shared<api::NodesState>(api::NodesState{.batch = state_}));
}

Edges Batch::edges() const {
  require_part(*state_, Domain::kEdges, "edges");
  return api::Access::make<Edges>(state_);
}

using Integers = std::span<const std::int64_t>;
Integers Batch::edge_index() const { return values_of(*state_, Domain::kEdges, "edge_index"); }
Integers Batch::num_sampled_nodes() const {
  return values_of(*state_, Domain::kNodes, "num_sampled_nodes");
}
Integers Batch::num_sampled_edges() const {
  return values_of(*state_, Domain::kEdges, "num_sampled_edges");
}
Integers Batch::seed_index() const { return values_of(part_of_seeds(*state_), "seed_index"); }
Integers Batch::batch() const { return values_of(*state_, Domain::kNodes, "batch"); }
Integers Batch::edge_label_index() const {
  return values_of(part_of_seeds(*state_), "edge_label_index");
}
std::span<const float> Batch::edge_label() const {
  return values_of<float>(part_of_seeds(*state_), "edge_label");
}
Integers Batch::input_id() const {
  return array(std::string{engine::kInputId}).values<std::int64_t>();
}
Rows Batch::seed_time() const { return array(std::string{engine::kSeedTime}); }

std::vector<std::string> Batch::array_names() const { return names_in(*state_); }

Rows Batch::array(const std::string& name) const {
  const auto held = array_of(*state_, name);
  if (held->texts) reject("the array {} is text. Use texts().", name);
  return api::Access::make<Rows>(std::make_shared<api::RowsState>(
      api::RowsState{.type = {held->dtype, {held->shape.begin() + 1, held->shape.end()}},
                     .size = held->shape.front(),
                     .array = held}));
}

bool Batch::is_text(const std::string& name) const {
  return array_of(*state_, name)->texts.has_value();
}

std::span<const std::string> Batch::texts(const std::string& name) const {
  const auto held = array_of(*state_, name);
  if (!held->texts) reject("the array {} holds numbers. Use array().", name);
  return *held->texts;
}

Rows::Rows(const api::Access& /*key*/, std::shared_ptr<const api::RowsState> state)
    : state_{std::move(state)} {}
std::size_t Rows::size() const { return state_->size; }
const RowType& Rows::type() const { return state_->type; }
std::span<const std::byte> Rows::bytes() const {
  return state_->array ? state_->array->bytes : state_->own;
}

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
