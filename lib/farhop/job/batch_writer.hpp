#pragma once

#include <deque>
#include <string>

#include "farhop/job/segment_file.hpp"
#include "farhop/sample/batch.hpp"
#include "farhop/store/piecewise_fetch.hpp"
#include "farhop/store/store.hpp"

namespace farhop::job {

// Turns a batch into the arrays that PyG's NeighborLoader gives, with the rows of the loaded
// tensors. Arrays are made a slab at a time, in the cache. One thread uses it at a time.
class BatchWriter {
 public:
  BatchWriter(const store::Store& store, bool node_tensors);

  // With no file it does all the same work, and drops each slab.
  void write(const sample::Batch& batch, SegmentFile* file, const std::string& group);

 private:
  // A tensor's rows for the batch, by node or by edge.
  struct Rows {
    const store::Tensor* tensor = nullptr;
    store::PiecewiseFetch<NodeId> of_nodes;
    store::PiecewiseFetch<EdgePosition> of_edges;
  };

  void write_structure(const sample::Batch& batch);
  // `fill(first, out)` gives the values from the `first` on.
  template <class Fill>
  void append_numbers(std::uint64_t count, Fill fill);
  template <class Index>
  void write_rows(const std::string& name, const RowType& row, std::size_t count,
                  store::PiecewiseFetch<Index>& fetch);
  template <class Integers>
  void write_list(const std::string& name, const Integers& values);
  template <class Integer>
  void append_widened(std::span<const Integer> values);
  void begin(const std::string& name, DType type, std::span<const std::uint64_t> shape);
  void append(std::span<const std::byte> bytes);

  const store::Store& store_;
  store::PiecewiseFetch<NodeId> ids_;
  std::deque<Rows> tensors_;
  Buffer<std::byte> slab_;
  Buffer<std::int64_t> numbers_;
  SegmentFile* file_ = nullptr;
  std::string group_;
  std::optional<io::FileSummer::Stream> array_;
};

}  // namespace farhop::job
