#include "farhop/core/dtype.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numeric>

namespace farhop {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Description {
  std::string_view name;
  std::size_t size;
};

// In the order of DType.
constexpr std::array<Description, 13> kTypes{{{"bool", 1},
                                              {"int8", 1},
                                              {"int16", 2},
                                              {"int32", 4},
                                              {"int64", 8},
                                              {"uint8", 1},
                                              {"uint16", 2},
                                              {"uint32", 4},
                                              {"uint64", 8},
                                              {"float16", 2},
                                              {"bfloat16", 2},
                                              {"float32", 4},
                                              {"float64", 8}}};

float from_float16(std::uint16_t bits) {
  // In a float's fields the exponent is 112 too small, for subnormal values too.
  const std::uint32_t fields = (bits & 0x7fffU) << 13;
  const bool finite = (bits & 0x7c00U) != 0x7c00U;
  const float size =
      finite ? std::bit_cast<float>(fields) * 0x1p112F : std::bit_cast<float>(fields | 0x7f800000U);
  return (bits & 0x8000U) != 0 ? -size : size;
}

float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

template <class From, class To, class Decode = std::identity>
void convert_from(const std::byte* values, std::span<To> out, Decode decode = {}) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    From value;
    std::memcpy(&value, values + i * sizeof value, sizeof value);
    out[i] = static_cast<To>(decode(value));  // NOLINT(bugprone-signed-char-misuse): int8
  }
}

template <class To>
void convert_to(DType type, const std::byte* values, std::span<To> out) {
  switch (type) {
    case DType::kInt8:
      return convert_from<std::int8_t>(values, out);
    case DType::kInt16:
      return convert_from<std::int16_t>(values, out);
    case DType::kInt32:
      return convert_from<std::int32_t>(values, out);
    case DType::kInt64:
      return convert_from<std::int64_t>(values, out);
    case DType::kBool:
    case DType::kUint8:
      return convert_from<std::uint8_t>(values, out);
    case DType::kUint16:
      return convert_from<std::uint16_t>(values, out);
    case DType::kUint32:
      return convert_from<std::uint32_t>(values, out);
    case DType::kUint64:
      return convert_from<std::uint64_t>(values, out);
    case DType::kFloat16:
      return convert_from<std::uint16_t>(values, out, from_float16);
    case DType::kBfloat16:
      return convert_from<std::uint16_t>(values, out, from_bfloat16);
    case DType::kFloat32:
      return convert_from<float>(values, out);
    case DType::kFloat64:
      return convert_from<double>(values, out);
  }
}

}  // namespace

std::size_t size_of(DType type) { return kTypes[static_cast<std::size_t>(type)].size; }

std::string_view name_of(DType type) { return kTypes[static_cast<std::size_t>(type)].name; }

std::optional<DType> dtype_named(std::string_view name) {
  for (std::size_t i = 0; i < kTypes.size(); ++i) {
    if (kTypes[i].name == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

void convert(DType type, const std::byte* values, std::span<float> out) {
  convert_to(type, values, out);
}
void convert(DType type, const std::byte* values, std::span<double> out) {
  convert_to(type, values, out);
}
void convert(DType type, const std::byte* values, std::span<std::int64_t> out) {
  convert_to(type, values, out);
}

std::uint64_t RowType::width() const {
  return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies{});
}

std::vector<std::uint64_t> RowType::shape_with(std::uint64_t rows) const {
  std::vector<std::uint64_t> whole{rows};
  for (const std::uint64_t extent : shape) whole.push_back(extent);
  return whole;
}

}  // namespace farhop
