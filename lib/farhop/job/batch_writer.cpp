#include "farhop/job/batch_writer.hpp"

#include <algorithm>
#include <array>

namespace farhop::job {
namespace {

constexpr std::size_t kSlabBytes = 256 << 10;
constexpr std::size_t kSlabNumbers = kSlabBytes / sizeof(std::int64_t);

}  // namespace

BatchWriter::BatchWriter(const store::Store& store, bool node_tensors) : store_{store} {
  for (const store::Tensor& tensor : store.tensors()) {
    if (node_tensors || tensor.domain == shard::Domain::kEdges) {
      tensors_.emplace_back().tensor = &tensor;
    }
  }
}

void BatchWriter::write(const sample::Batch& batch, SegmentFile* file, const std::string& group) {
  file_ = file;
  group_ = group + "/";
  // All pulls start first, to share one round trip and to overlap the writing.
  const store::IdMap& ids = store_.ids();
  if (!ids.is_text()) ids_.start(ids.integer_ids(), batch.nodes);
  for (Rows& rows : tensors_) {
    const store::Tensor& tensor = *rows.tensor;
    if (tensor.domain == shard::Domain::kNodes) {
      rows.of_nodes.start(*tensor.table, batch.nodes);
    } else {
      rows.of_edges.start(*tensor.table, batch.positions);
    }
  }

  write_structure(batch);
  if (!ids.is_text()) {
    write_rows("n_id", {DType::kInt64}, batch.nodes.size(), ids_);
  } else if (const auto texts = std::get<TextIds>(ids.ids_of(batch.nodes)); file != nullptr) {
    file->hdf5().reserve_text(group_ + "n_id", std::array<std::uint64_t, 1>{texts.size()});
    file->hdf5().write_text(group_ + "n_id", 0, texts);
  }
  for (Rows& rows : tensors_) {
    const store::Tensor& tensor = *rows.tensor;
    if (tensor.domain == shard::Domain::kNodes) {
      write_rows(tensor.name, tensor.row, batch.nodes.size(), rows.of_nodes);
    } else {
      write_rows(tensor.name, tensor.row, batch.positions.size(), rows.of_edges);
    }
  }
}

void BatchWriter::write_structure(const sample::Batch& batch) {
  write_list("seed_index", batch.seed_index);
  write_list("num_sampled_nodes", batch.nodes_per_hop());
  if (!batch.edge_ends.empty()) write_list("num_sampled_edges", batch.edges_per_hop());
  write_list("e_id", batch.edge_ids);

  const std::uint64_t edges = batch.sources.size();
  begin("edge_index", DType::kInt64, std::array<std::uint64_t, 2>{2, edges});
  append_widened(std::span{batch.sources});
  append_numbers(edges, [&](std::uint64_t first, auto out) { batch.targets(first, out); });

  if (!batch.trees.empty()) {
    begin("batch", DType::kInt64, std::array<std::uint64_t, 1>{batch.trees.size()});
    append_numbers(batch.trees.size(), [&](auto first, auto out) { batch.owners(first, out); });
  }
  if (const std::uint64_t links = batch.link_labels.size(); links > 0) {
    begin("edge_label_index", DType::kInt64, std::array<std::uint64_t, 2>{2, links});
    append_widened(std::span{batch.seed_index});
    begin("edge_label", DType::kFloat32, std::array{links});
    append(bytes_of(batch.link_labels));
  }
}

template <class Fill>
void BatchWriter::append_numbers(std::uint64_t count, Fill fill) {
  for (std::uint64_t first = 0; first < count; first += numbers_.size()) {
    numbers_.resize(std::min(kSlabNumbers, count - first));
    fill(first, std::span{numbers_});
    append(bytes_of(numbers_));
  }
}

template <class Index>
void BatchWriter::write_rows(const std::string& name, const RowType& row, std::size_t count,
                             store::PiecewiseFetch<Index>& fetch) {
  begin(name, row.dtype, row.shape_with(count));
  const std::uint64_t row_bytes = row.bytes();
  const std::size_t step = divide_up(kSlabBytes, std::max<std::uint64_t>(row_bytes, 1));
  for (std::size_t first = 0; first < count; first += step) {
    slab_.resize(std::min(step, count - first) * row_bytes);
    fetch.pack_next(slab_);
    append(slab_);
  }
}

template <class Integers>
void BatchWriter::write_list(const std::string& name, const Integers& values) {
  begin(name, DType::kInt64, std::array<std::uint64_t, 1>{values.size()});
  append_widened(std::span{values});
}

template <class Integer>
void BatchWriter::append_widened(std::span<const Integer> values) {
  if constexpr (sizeof(Integer) == sizeof(std::int64_t)) {
    append(bytes_of(values));
  } else {
    append_numbers(values.size(), [&](std::uint64_t first, auto out) {
      std::copy_n(values.begin() + first, out.size(), out.begin());
    });
  }
}

void BatchWriter::begin(const std::string& name, DType type, std::span<const std::uint64_t> shape) {
  array_.reset();
  if (file_ != nullptr) array_ = file_->add(group_ + name, type, shape);
}

void BatchWriter::append(std::span<const std::byte> bytes) {
  if (array_) array_->append(bytes);
}

}  // namespace farhop::job
