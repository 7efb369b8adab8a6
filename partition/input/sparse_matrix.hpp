// SciPy's sparse matrices in .npz files, in CSR, CSC or COO form.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "farhop/io/arrays.hpp"

namespace farhop::partition {

class SparseMatrix {
 public:
  struct Entry {
    std::uint64_t row;
    std::uint64_t column;
    float value;
  };

  // The matrix that save_npz wrote, or with request.key the CSR arrays KEY_data, KEY_indices,
  // KEY_indptr and KEY_shape. Nothing if the input holds no such matrix.
  static std::optional<SparseMatrix> open(io::InputStream& input, const io::ArrayRequest& request);

  const io::Path& path() const { return path_; }
  std::uint64_t rows() const { return rows_; }
  std::uint64_t columns() const { return columns_; }
  // In the order in which they are stored. Refuses one that is outside the shape.
  void for_each(const std::function<void(Entry)>& visit) const;
  // As float32 in a scratch file. Entries in the same place add up.
  io::NpyFile to_dense(const io::Path& scratch) const;

 private:
  enum class Form { kRows, kColumns, kCoordinates };

  SparseMatrix(const io::Path& path, const std::string& prefix, Form form, const io::Path& scratch);
  [[noreturn]] void reject_damaged() const;

  io::Path path_;
  Form form_;
  io::NpyFile values_;
  io::NpyFile outer_;  // indptr, or each entry's row
  io::NpyFile inner_;  // indices, or each entry's column
  std::uint64_t rows_ = 0;
  std::uint64_t columns_ = 0;
};

}  // namespace farhop::partition
