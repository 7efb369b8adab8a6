#include "partition/input/sparse_matrix.hpp"

#include <algorithm>
#include <array>

#include "farhop/core/fail.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/scratch_array.hpp"

namespace farhop::partition {
namespace {

constexpr std::uint64_t kBlockValues = 1 << 16;

// Gives an array's values one after the other. The caller keeps count.
template <class Value>
class Values {
 public:
  explicit Values(const io::NpyFile& file) : file_{file} {}

  Value next() {
    if (at_ == block_.size()) read_block();
    return block_[at_++];
  }

 private:
  void read_block() {
    first_ += std::exchange(at_, 0);
    block_.resize(std::min(kBlockValues, file_.layout().count - first_));
    if constexpr (std::is_integral_v<Value>) {
      file_.read_ids(first_, block_);
    } else {
      Buffer<std::byte> bytes(block_.size() * size_of(file_.layout().dtype));
      file_.read_values(first_, bytes);
      convert(file_.layout().dtype, bytes.data(), std::span{block_});
    }
  }

  const io::NpyFile& file_;
  std::vector<Value> block_;
  std::uint64_t first_ = 0;
  std::size_t at_ = 0;
};

io::NpyFile member(const io::Path& path, const std::string& key, const io::Path& scratch) {
  return io::unpack_npz(path, {.key = key, .scratch = scratch});
}

}  // namespace

std::optional<SparseMatrix> SparseMatrix::open(io::InputStream& input,
                                               const io::ArrayRequest& request) {
  if (!io::is_npz(input)) return std::nullopt;
  const io::Path& path = input.path();
  const std::vector<std::string> keys = io::npz_keys(path);
  const auto has = [&](const std::string& key) { return std::ranges::count(keys, key) != 0; };
  if (!request.key.empty()) {
    if (has(request.key) || !has(request.key + "_indptr")) return std::nullopt;
    return SparseMatrix{path, request.key + "_", Form::kRows, request.scratch};
  }
  if (!has("format") || !has("shape") || !has("data")) return std::nullopt;
  const std::string form = io::npz_word(path, "format");
  if (form == "csr") return SparseMatrix{path, "", Form::kRows, request.scratch};
  if (form == "csc") return SparseMatrix{path, "", Form::kColumns, request.scratch};
  if (form == "coo" && has("row"))
    return SparseMatrix{path, "", Form::kCoordinates, request.scratch};
  reject("{} is a sparse matrix in the form {}. Save matrix.tocsr() instead.", path,
         io::shown(form));
}

SparseMatrix::SparseMatrix(const io::Path& path, const std::string& prefix, Form form,
                           const io::Path& scratch)
    : path_{path},
      form_{form},
      values_{member(path, prefix + "data", scratch)},
      outer_{member(path, prefix + (form == Form::kCoordinates ? "row" : "indptr"), scratch)},
      inner_{member(path, prefix + (form == Form::kCoordinates ? "col" : "indices"), scratch)} {
  const io::NpyFile shape = member(path, prefix + "shape", scratch);
  if (shape.layout().count != 2) reject("{} is sparse, but no matrix. Give it two axes.", path);
  std::array<std::int64_t, 2> extents{};
  shape.read_ids(0, extents);
  if (std::ranges::min(extents) < 0) reject_damaged();
  rows_ = extents[0];
  columns_ = extents[1];
  const std::uint64_t entries = values_.layout().count;
  const std::uint64_t outer =
      form == Form::kCoordinates ? entries : 1 + (form == Form::kRows ? rows_ : columns_);
  if (inner_.layout().count != entries || outer_.layout().count != outer) reject_damaged();
}

void SparseMatrix::reject_damaged() const {
  reject("{} is a sparse matrix whose indices don't fit its shape. Save it again.", path_);
}

void SparseMatrix::for_each(const std::function<void(Entry)>& visit) const {
  Values<std::int64_t> outer{outer_};
  Values<std::int64_t> inner{inner_};
  Values<float> values{values_};
  const auto visit_next = [&](std::uint64_t line) {
    Entry entry{line, static_cast<std::uint64_t>(inner.next()), values.next()};
    if (form_ == Form::kColumns) std::swap(entry.row, entry.column);
    if (entry.row >= rows_ || entry.column >= columns_) reject_damaged();
    visit(entry);
  };
  const std::uint64_t entries = values_.layout().count;
  std::uint64_t done = 0;
  if (form_ == Form::kCoordinates) {
    for (; done < entries; ++done) visit_next(outer.next());
    return;
  }
  if (outer.next() != 0) reject_damaged();
  for (std::uint64_t line = 0; line + 1 < outer_.layout().count; ++line) {
    const std::uint64_t end = outer.next();
    if (end < done || end > entries) reject_damaged();
    for (; done < end; ++done) visit_next(line);
  }
  if (done != entries) reject_damaged();
}

io::NpyFile SparseMatrix::to_dense(const io::Path& scratch) const {
  io::NpyLayout layout{.shape = {rows_, columns_}};
  if (__builtin_mul_overflow(rows_, columns_, &layout.count)) reject_damaged();
  io::ScratchArray{scratch}.check_room(path_, layout);
  io::File file = io::File::temporary(scratch);
  file.resize(layout.count * sizeof(float));
  std::vector<float> held;
  std::uint64_t first = 0;
  const auto write_held = [&] { file.write_at(first * sizeof(float), bytes_of(held)); };
  // Only entries that come row by row repay holding more than one value.
  const std::uint64_t window = form_ == Form::kRows ? kBlockValues : 1;
  for_each([&](Entry entry) {
    const std::uint64_t place = entry.row * columns_ + entry.column;
    if (place - first >= held.size()) {
      write_held();
      first = place - place % window;
      held.resize(std::min(window, layout.count - first));
      file.read_at(first * sizeof(float), writable_bytes_of(held));
    }
    held[place - first] += entry.value;
  });
  write_held();
  return {path_, std::move(file), std::move(layout)};
}

}  // namespace farhop::partition
