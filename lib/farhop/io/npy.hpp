// NumPy's .npy files of numbers, in either index order and either byte order.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "farhop/core/dtype.hpp"
#include "farhop/io/file.hpp"
#include "farhop/io/input_stream.hpp"

namespace farhop::io {

// The whole padded preamble of a file, to be followed by its values in C order.
std::string npy_header(DType type, std::span<const std::uint64_t> shape);
// "(2, 15)", as NumPy prints a shape.
std::string shape_text(std::span<const std::uint64_t> shape);

// No text starts with the first byte of a .npy file.
inline bool is_npy(InputStream& input) { return input.start().starts_with('\x93'); }

struct DateUnit;

struct NpyLayout {
  DType dtype = DType::kFloat32;
  std::vector<std::uint64_t> shape;
  bool fortran_order = false;
  bool big_endian = false;
  std::uint64_t start = 0;  // of the values in the file
  std::uint64_t count = 0;  // of the values
  // Set for datetime64, which NpyFile reads as int64 Unix seconds.
  const DateUnit* date_unit = nullptr;

  void to_little_endian(std::span<std::byte> values) const;
};

// As InputStream::read.
using ReadBytes = std::function<std::size_t(std::span<std::byte>)>;

// Reads up to the first value.
NpyLayout read_npy_layout(const Path& path, const ReadBytes& read);
NpyLayout read_npy_layout(InputStream& input);

// A file that has been checked to hold all the values that its header claims. Threads may share
// one.
class NpyFile {
 public:
  explicit NpyFile(const Path& path);
  // For values that were unpacked from `name` into `file`.
  NpyFile(Path name, File file, NpyLayout layout)
      : name_{std::move(name)}, file_{std::move(file)}, layout_{std::move(layout)} {}

  const Path& path() const { return name_; }
  const NpyLayout& layout() const { return layout_; }
  std::uint64_t rows() const { return layout_.shape.front(); }
  RowType row() const { return {layout_.dtype, {layout_.shape.begin() + 1, layout_.shape.end()}}; }

  // Values in the order in which they are stored, from the `first` on.
  void read_values(std::uint64_t first, std::span<std::byte> out) const;
  // The same as ids. Refuses one that is no int64, or a float so large that it may have been
  // rounded.
  void read_ids(std::uint64_t first, std::span<std::int64_t> out) const;
  // Refuses an array of several dimensions. `what` is such as "times".
  void require_list(std::string_view what) const;
  // Whole rows in C order, however they are stored.
  void read_rows(std::uint64_t first, std::span<std::byte> out) const;

 private:
  Path name_;
  File file_;
  NpyLayout layout_;
};

}  // namespace farhop::io
