#include "farhop/job/batch_writer.hpp"

#include <algorithm>
#include <array>

namespace farhop::job {
namespace {

constexpr std::size_t kSlabBytes = 256 << 10;
constexpr std::size_t kSlabNumbers = kSlabBytes / sizeof(std::int64_t);

}  // namespace

BatchWriter::BatchWriter(const store::Store& store)
    : store_{store}, tensors_(store.tensors().size()) {}

void BatchWriter::write(const sample::Batch& batch, io::Hdf5Writer* file,
                        const std::string& group) {
  file_ = file;
  group_ = group + "/";
  // All pulls start first, to share one round trip and to overlap the writing.
  const store::IdMap& ids = store_.ids();
  if (!ids.is_text()) ids_.start(ids.integer_ids(), batch.nodes);
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    const store::Tensor& tensor = store_.tensors()[i];
    if (tensor.domain == shard::Domain::kNodes) {
      tensors_[i].of_nodes.start(*tensor.table, batch.nodes);
    } else {
      tensors_[i].of_edges.start(*tensor.table, batch.positions);
    }
  }

  write_structure(batch);
  if (!ids.is_text()) {
    write_rows("n_id", {DType::kInt64}, batch.nodes.size(), ids_);
  } else if (const auto texts = std::get<TextIds>(ids.ids_of(batch.nodes)); file != nullptr) {
    file->reserve_text(group_ + "n_id", texts.size());
    file->write_text(group_ + "n_id", 0, texts);
  }
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    const store::Tensor& tensor = store_.tensors()[i];
    if (tensor.domain == shard::Domain::kNodes) {
      write_rows(tensor.name, tensor.row, batch.nodes.size(), tensors_[i].of_nodes);
    } else {
      write_rows(tensor.name, tensor.row, batch.positions.size(), tensors_[i].of_edges);
    }
  }
}

void BatchWriter::write_structure(const sample::Batch& batch) {
  write_list("seed_index", batch.seed_index);
  write_list("num_sampled_nodes", batch.nodes_per_hop());
  write_list("num_sampled_edges", batch.edges_per_hop());
  write_list("e_id", batch.edge_ids);

  const std::uint64_t edges = batch.sources.size();
  begin("edge_index", DType::kInt64, std::array<std::uint64_t, 2>{2, edges});
  append_widened(std::span{batch.sources});
  for (std::uint64_t first = 0; first < edges; first += numbers_.size()) {
    numbers_.resize(std::min(kSlabNumbers, edges - first));
    batch.targets(first, numbers_);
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
    for (; !values.empty(); values = values.subspan(numbers_.size())) {
      numbers_.resize(std::min(kSlabNumbers, values.size()));
      std::copy_n(values.begin(), numbers_.size(), numbers_.begin());
      append(bytes_of(numbers_));
    }
  }
}

void BatchWriter::begin(const std::string& name, DType type, std::span<const std::uint64_t> shape) {
  if (file_ != nullptr) offset_ = file_->reserve(group_ + name, type, shape);
}

void BatchWriter::append(std::span<const std::byte> bytes) {
  if (file_ != nullptr) file_->file().write_at(offset_, bytes);
  offset_ += bytes.size();
}

}  // namespace farhop::job
