#include "farhop/engine/batch_arrays.hpp"

#include <algorithm>

#include "farhop/engine/contents.hpp"

namespace farhop::engine {
namespace {

constexpr std::uint64_t kSlabBytes = 256 << 10;

using Shape = std::vector<std::uint64_t>;
using Integers = std::span<std::int64_t>;

template <class Values>
BatchArray as_it_is(std::string_view name, DType dtype, const Values& values) {
  return {.name = name, .dtype = dtype, .shape = {values.size()}, .ready = bytes_of(values)};
}

// `fill(first, out)` gives the integers from the `first` on.
template <class Fill>
BatchArray integers(std::string_view name, const Shape& shape, Fill fill) {
  return {
      .name = name, .shape = shape, .fill = [fill](std::uint64_t first, std::span<std::byte> out) {
        fill(first, Integers{reinterpret_cast<std::int64_t*>(out.data()),
                             out.size() / sizeof(std::int64_t)});
      }};
}

BatchArray widened(std::string_view name, const Shape& shape,
                   std::span<const sample::LocalId> values) {
  return integers(name, shape, [values](std::uint64_t first, Integers out) {
    std::copy_n(values.begin() + first, out.size(), out.begin());
  });
}

// All sources, and then all targets.
BatchArray edge_index(const sample::Batch& batch) {
  const std::uint64_t edges = batch.sources.size();
  return integers("edge_index", {2, edges}, [&batch, edges](std::uint64_t first, Integers out) {
    const std::uint64_t sources = first < edges ? std::min(edges - first, out.size()) : 0;
    if (sources > 0) std::copy_n(&batch.sources[first], sources, out.begin());
    if (sources < out.size()) batch.targets(first + sources - edges, out.subspan(sources));
  });
}

BatchArray pulled(std::string_view name, const RowType& row, std::uint64_t rows) {
  return {.name = name,
          .dtype = row.dtype,
          .shape = row.shape_with(rows),
          .is_pulled = true,
          .unit_bytes = row.bytes()};
}

template <class Index>
BatchArray pulled(std::string_view name, const RowType& row, const store::Table& table,
                  std::span<const Index> rows, store::PiecewiseFetch<Index>& fetch) {
  fetch.start(table, rows);
  BatchArray array = pulled(name, row, rows.size());
  array.fill = [&fetch](std::uint64_t, std::span<std::byte> out) { fetch.pack_next(out); };
  return array;
}

std::uint64_t size_in_bytes(const BatchArray& array) {
  return RowType{array.dtype, array.shape}.bytes();
}

}  // namespace

void BatchArray::copy_to(Buffer<std::byte>& out) const {
  reuse(out, size_in_bytes(*this));
  if (!fill) {
    std::ranges::copy(ready, out.data());
  } else if (!out.empty()) {
    fill(0, out);
  }
}

void BatchArray::stream(Buffer<std::byte>& slab, const std::function<void(Bytes)>& take) const {
  if (!fill) return take(ready);
  const std::uint64_t bytes = size_in_bytes(*this);
  for (std::uint64_t done = 0; done < bytes; done += slab.size()) {
    slab.resize(std::min(round_up(kSlabBytes, unit_bytes), bytes - done));
    fill(done / unit_bytes, slab);
    take(slab);
  }
}

BatchArray array_of(const CarriedValues& values) {
  const CarriedColumn& column = *values.column;
  BatchArray array{.name = column.name,
                   .dtype = column.type.dtype,
                   .shape = {values.size()},
                   .ready = values.bytes};
  if (column.type.is_text()) array.texts = [values] { return values.texts(); };
  return array;
}

ArrayChoice arrays_with(const store::Store& store, const std::vector<std::string>& tensors) {
  ArrayChoice choice;
  for (const std::string& name : tensors) {
    const store::Tensor* tensor = &loaded_tensor(store, name);
    if (std::ranges::count(choice.tensors, tensor) == 0) choice.tensors.push_back(tensor);
  }
  return choice;
}

BatchArrays::BatchArrays(const store::Store& store, const ArrayChoice& choice)
    : store_{store}, with_ids_{choice.ids} {
  for (const store::Tensor* tensor : choice.tensors) pulls_.emplace_back().tensor = tensor;
}

std::span<const BatchArray> BatchArrays::start(const sample::Batch& batch,
                                               std::span<const CarriedValues> carried) {
  arrays_.clear();
  if (with_ids_) add_ids(batch);
  add_structure(batch);
  for (TensorPull& pull : pulls_) add_tensor(batch, pull);
  for (const CarriedValues& values : carried) arrays_.push_back(array_of(values));
  return arrays_;
}

void BatchArrays::add_ids(const sample::Batch& batch) {
  const store::IdMap& ids = store_.ids();
  const RowType row{DType::kInt64};
  if (!ids.is_text()) {
    return arrays_.push_back(pulled<NodeId>("n_id", row, ids.integer_ids(), batch.nodes, ids_));
  }
  arrays_.push_back(pulled("n_id", row, batch.nodes.size()));
  arrays_.back().texts = [&] { return std::get<TextIds>(ids.ids_of(batch.nodes)); };
}

void BatchArrays::add_structure(const sample::Batch& batch) {
  nodes_per_hop_ = batch.nodes_per_hop();
  edges_per_hop_ = batch.edges_per_hop();
  arrays_.push_back(edge_index(batch));
  arrays_.push_back(as_it_is("e_id", DType::kInt64, batch.edge_ids));
  arrays_.push_back(as_it_is("num_sampled_nodes", DType::kInt64, nodes_per_hop_));
  if (!edges_per_hop_.empty()) {
    arrays_.push_back(as_it_is("num_sampled_edges", DType::kInt64, edges_per_hop_));
  }
  arrays_.push_back(widened("seed_index", {batch.seed_index.size()}, batch.seed_index));
  if (!batch.trees.empty()) {
    arrays_.push_back(
        integers("batch", {batch.trees.size()},
                 [&batch](std::uint64_t first, Integers out) { batch.owners(first, out); }));
  }
  if (const std::uint64_t links = batch.link_labels.size(); links > 0) {
    arrays_.push_back(widened("edge_label_index", {2, links}, batch.seed_index));
    arrays_.push_back(as_it_is("edge_label", DType::kFloat32, batch.link_labels));
  } else if (batch.given_links > 0) {
    add_triplets(batch);
  }
}

void BatchArrays::add_triplets(const sample::Batch& batch) {
  const auto [source_name, target_name, negative_name] = kTripletArrays;
  const std::uint64_t links = batch.given_links;
  const std::span<const sample::LocalId> ends = batch.seed_index;
  const std::span negatives = ends.subspan(2 * links);
  const std::uint64_t each = negatives.size() / links;
  arrays_.push_back(widened(source_name, {links}, ends));
  arrays_.push_back(widened(target_name, {links}, ends.subspan(links)));
  // As in PyG, a link's negatives are a row, unless it has only one.
  arrays_.push_back(integers(negative_name, each == 1 ? Shape{links} : Shape{links, each},
                             [=](std::uint64_t at, Integers out) {
                               for (std::int64_t& value : out) {
                                 value = negatives[at % each * links + at / each];
                                 ++at;
                               }
                             }));
}

void BatchArrays::add_tensor(const sample::Batch& batch, TensorPull& pull) {
  const store::Tensor& tensor = *pull.tensor;
  if (tensor.domain == shard::Domain::kEdges) {
    arrays_.push_back(pulled<EdgePosition>(tensor.name, tensor.row, *tensor.table, batch.positions,
                                           pull.of_edges));
  } else if (!tensor.writable) {
    arrays_.push_back(
        pulled<NodeId>(tensor.name, tensor.row, *tensor.table, batch.nodes, pull.of_nodes));
  } else {
    // Rows that may be changing need atomic reads, which can't be started ahead.
    arrays_.push_back(pulled(tensor.name, tensor.row, batch.nodes.size()));
    arrays_.back().fill = [this, &batch, &tensor](std::uint64_t first, std::span<std::byte> out) {
      store_.pull(tensor, std::span{batch.nodes}.subspan(first, out.size() / tensor.row.bytes()),
                  out);
    };
  }
}

}  // namespace farhop::engine
