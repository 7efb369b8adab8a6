#include "farhop/io/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/date.hpp"

namespace farhop::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kAlignment = 64;
constexpr std::uint32_t kLongestHeader = 0xffff;
constexpr std::size_t kMostDimensions = 32;  // HDF5's limit
// In the order of DType. NumPy has no bfloat16.
constexpr std::array<std::string_view, 13> kTypeCodes{"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                                      "u4", "u8", "f2", "",   "f4", "f8"};

[[noreturn]] void reject_header(const Path& path) {
  reject("{} has a damaged or incomplete .npy header. Copy or save it again.", path);
}

// What follows a key of the header, which is a Python dict.
std::string_view after_key(std::string_view header, std::string_view key, const Path& path) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t start = header.find_first_not_of(": ", colon);
  if (start == std::string_view::npos) reject_header(path);
  return header.substr(start);
}

void parse_type(std::string_view value, const Path& path, NpyLayout& layout) {
  const std::string_view code = value.substr(1, value.find(value[0], 1) - 1);
  layout.big_endian = code.starts_with('>');
  if (code.find("M8[") == 1 && code.ends_with(']')) {
    layout.dtype = DType::kInt64;
    layout.date_unit = date_unit_named(code.substr(4, code.size() - 5));
    if (layout.date_unit != nullptr) return;
  }
  const auto* found =
      code.size() == 3 ? std::ranges::find(kTypeCodes, code.substr(1)) : kTypeCodes.end();
  if (found == kTypeCodes.end()) {
    reject(
        "{} holds text, objects, records or another type that is no plain number.\n"
        "Save numbers, as with np.save(path, array.astype('float32')); text ids go in a text file.",
        path);
  }
  layout.dtype = static_cast<DType>(found - kTypeCodes.begin());
}

void parse_shape(std::string_view value, const Path& path, NpyLayout& layout) {
  const std::size_t close = value.find(')');
  if (value[0] != '(' || close == std::string_view::npos) reject_header(path);
  std::uint64_t bytes = size_of(layout.dtype);
  // Python 2 wrote an L after each number.
  for (std::size_t at = 1; (at = value.find_first_not_of(", L", at)) != close;) {
    std::uint64_t extent = 0;
    const auto [rest, error] = std::from_chars(&value[at], &value[close], extent);
    if (error != std::errc{} || layout.shape.size() + 1 == kMostDimensions ||
        __builtin_mul_overflow(bytes, std::max<std::uint64_t>(extent, 1), &bytes)) {
      reject_header(path);
    }
    layout.shape.push_back(extent);
    at = rest - value.data();
  }
  if (layout.shape.empty()) reject("{} holds a single value. Save an array.", path);
  layout.count = std::ranges::count(layout.shape, 0) != 0 ? 0 : bytes / size_of(layout.dtype);
}

// Where the element that is `stored`-th within a row in Fortran order comes in C order.
std::uint64_t c_order_place(std::uint64_t stored, std::span<const std::uint64_t> row_shape) {
  std::uint64_t place = 0;
  for (const std::uint64_t extent : row_shape) {
    place = place * extent + stored % extent;
    stored /= extent;
  }
  return place;
}

}  // namespace

std::string shape_text(std::span<const std::uint64_t> shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::string npy_header(DType type, std::span<const std::uint64_t> shape) {
  const std::string_view code = kTypeCodes[static_cast<std::size_t>(type)];
  if (code.empty()) reject("a .npy file cannot hold {}. Write a .h5 file.", name_of(type));
  std::string dict = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': {}, }}",
                                 size_of(type) == 1 ? '|' : '<', code, shape_text(shape));
  const std::size_t prefix = kMagic.size() + 4;
  dict.resize(round_up(prefix + dict.size() + 1, kAlignment) - prefix, ' ');
  dict.back() = '\n';
  const std::string version_and_length{1, 0, static_cast<char>(dict.size() & 0xff),
                                       static_cast<char>(dict.size() >> 8)};
  return std::string{kMagic} + version_and_length + dict;
}

void NpyLayout::to_little_endian(std::span<std::byte> values) const {
  if (!big_endian) return;
  const std::size_t size = size_of(dtype);
  for (std::size_t at = 0; at < values.size(); at += size) {
    std::ranges::reverse(values.subspan(at, size));
  }
}

NpyLayout read_npy_layout(InputStream& input) {
  return read_npy_layout(input.path(), [&](std::span<std::byte> out) { return input.read(out); });
}

NpyLayout read_npy_layout(const Path& path, const ReadBytes& read) {
  const auto read_whole = [&](std::span<std::byte> out) {
    if (read(out) != out.size()) reject_header(path);
  };
  std::string start(kMagic.size() + 2, '\0');
  read(writable_bytes_of(start));
  if (!start.starts_with(kMagic)) {
    reject("{} is not a .npy file. Save the array with np.save(path, array).", path);
  }
  const std::size_t length_bytes = start[kMagic.size()] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  read_whole(writable_bytes_of(std::span{&length, 1}).first(length_bytes));
  if (length > kLongestHeader) reject_header(path);
  std::string header(length, '\0');
  read_whole(writable_bytes_of(header));

  NpyLayout layout{.start = start.size() + length_bytes + length};
  parse_type(after_key(header, "descr", path), path, layout);
  parse_shape(after_key(header, "shape", path), path, layout);
  const std::string_view order = after_key(header, "fortran_order", path);
  layout.fortran_order = order.starts_with("True");
  if (!layout.fortran_order && !order.starts_with("False")) reject_header(path);
  return layout;
}

NpyFile::NpyFile(const Path& path) : name_{path}, file_{File::open(path)} {
  if (!std::filesystem::is_regular_file(path)) {
    reject("{} is a pipe or a device, but this array is read out of order. Name a file.", path);
  }
  InputStream input{path};
  layout_ = read_npy_layout(input);
  if (input.is_gzip()) reject("{} is compressed. Unpack it with gunzip.", path);

  const std::uint64_t claimed = layout_.count * size_of(layout_.dtype);
  const std::uint64_t held = file_.size() - layout_.start;
  if (held != claimed) {
    reject("{} is {}: {} of shape {} takes {}, but it holds {}.\nCopy or save it again.", path,
           held < claimed ? "cut short" : "too long", name_of(layout_.dtype),
           shape_text(layout_.shape), counted(claimed, "byte"), with_commas(held));
  }
}

void NpyFile::read_values(std::uint64_t first, std::span<std::byte> out) const {
  file_.read_at(layout_.start + first * size_of(layout_.dtype), out);
  layout_.to_little_endian(out);
  if (layout_.date_unit == nullptr) return;
  for (std::size_t at = 0; at < out.size(); at += sizeof(std::int64_t)) {
    std::int64_t ticks = 0;
    std::memcpy(&ticks, &out[at], sizeof ticks);
    const std::optional<std::int64_t> seconds = layout_.date_unit->to_seconds(ticks);
    if (!seconds) {
      reject("{}, index {}: the date is NaT or out of range. Fill it in.", name_,
             first + at / sizeof ticks);
    }
    std::memcpy(&out[at], &*seconds, sizeof ticks);
  }
}

void NpyFile::read_rows(std::uint64_t first, std::span<std::byte> out) const {
  const RowType type = row();
  const std::uint64_t width = type.width();
  if (!layout_.fortran_order || out.empty()) return read_values(first * width, out);

  const std::size_t size = size_of(type.dtype);
  Buffer<std::byte> column(out.size() / width);
  for (std::uint64_t stored = 0; stored < width; ++stored) {
    read_values(stored * rows() + first, column);
    std::byte* place = &out[c_order_place(stored, type.shape) * size];
    for (std::size_t at = 0; at < column.size(); at += size) {
      std::memcpy(place + at * width, &column[at], size);
    }
  }
}

void NpyFile::require_list(std::string_view what) const {
  if (layout_.count == 0 || std::ranges::max(layout_.shape) == layout_.count) return;
  reject("{} has the shape {}. Save {} as an array of one dimension.", name_,
         shape_text(layout_.shape), what);
}

void NpyFile::read_ids(std::uint64_t first, std::span<std::int64_t> out) const {
  const DType type = layout_.dtype;
  Buffer<std::byte> values(out.size() * size_of(type));
  read_values(first, values);
  if (type == DType::kBool) reject("{} holds booleans, not ids. Save ids as int64.", name_);
  if (!is_float(type)) {
    convert(type, values.data(), out);
    if (type == DType::kUint64 && std::ranges::any_of(out, [](auto id) { return id < 0; })) {
      reject("{} holds an id of 2^63 or more. Save such ids in a text file.", name_);
    }
    return;
  }
  const double exact_below = type == DType::kFloat64   ? 0x1p53
                             : type == DType::kFloat32 ? 0x1p24
                                                       : 0x1p11;
  Buffer<double> numbers(out.size());
  convert(type, values.data(), std::span{numbers});
  for (std::size_t i = 0; i < out.size(); ++i) {
    const bool whole = numbers[i] == std::trunc(numbers[i]);
    if (!whole || std::abs(numbers[i]) >= exact_below) {
      reject("{} holds the {} {}, which {}. Save ids as int64.", name_, name_of(type), numbers[i],
             whole ? "may have been rounded" : "is no id");
    }
    out[i] = static_cast<std::int64_t>(numbers[i]);
  }
}

}  // namespace farhop::io
