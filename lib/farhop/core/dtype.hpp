#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace farhop {

// The type of a tensor's elements. Values in memory and in our files are little-endian.
enum class DType {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
};

std::size_t size_of(DType type);
// NumPy's name for it, such as "float32".
std::string_view name_of(DType type);
std::optional<DType> dtype_named(std::string_view name);
inline bool is_float(DType type) { return type >= DType::kFloat16; }
inline bool is_signed_integer(DType type) { return type >= DType::kInt8 && type <= DType::kInt64; }

// Reads out.size() values of `type` from `values`, which need not be aligned.
void convert(DType type, const std::byte* values, std::span<float> out);
void convert(DType type, const std::byte* values, std::span<double> out);
// `type` must not be a float.
void convert(DType type, const std::byte* values, std::span<std::int64_t> out);

// What one row of a tensor holds. A tensor of one dimension has an empty `shape`.
struct RowType {
  DType dtype = DType::kFloat32;
  std::vector<std::uint64_t> shape;

  std::uint64_t width() const;
  std::uint64_t bytes() const { return width() * size_of(dtype); }
  // The shape of a tensor with that many such rows.
  std::vector<std::uint64_t> shape_with(std::uint64_t rows) const;
  bool operator==(const RowType&) const = default;
};

}  // namespace farhop
