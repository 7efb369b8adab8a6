#include "farhop/io/safetensors.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::io {
namespace {

using Json = nlohmann::json;

constexpr std::uint64_t kLengthBytes = 8;
constexpr std::uint64_t kMaxHeaderBytes = std::uint64_t{4} << 20;
constexpr std::string_view kHowToSave =
    "Save the model with safetensors.torch.save_file(model.state_dict(), \"model.safetensors\").";

constexpr auto kTypeNames = std::to_array<std::pair<std::string_view, DType>>({
    {"BOOL", DType::kBool},
    {"I8", DType::kInt8},
    {"I16", DType::kInt16},
    {"I32", DType::kInt32},
    {"I64", DType::kInt64},
    {"U8", DType::kUint8},
    {"U16", DType::kUint16},
    {"U32", DType::kUint32},
    {"U64", DType::kUint64},
    {"F16", DType::kFloat16},
    {"BF16", DType::kBfloat16},
    {"F32", DType::kFloat32},
    {"F64", DType::kFloat64},
});

[[noreturn]] void reject_truncated(const File& file) {
  reject("{} is truncated: its header describes more than its {}.\nCopy or save it again.",
         file.path(), counted(file.size(), "byte"));
}

// torch.save writes a zip archive of pickles, or in its old format a bare pickle.
bool is_pickle(std::string_view start) {
  return start.starts_with("PK\x03\x04") ||
         (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5);
}

std::string read_header(const File& file) {
  std::string start(std::min(file.size(), kLengthBytes + 1), '\0');
  file.read_at(0, writable_bytes_of(start));
  if (start.size() <= kLengthBytes || start.back() != '{') {
    if (!is_pickle(start)) reject("{} is not a safetensors file.\n{}", file.path(), kHowToSave);
    reject(
        "{} is a pickled PyTorch file, which farhop never opens, since a pickle can run code.\n"
        "Convert it in Python: safetensors.torch.save_file(torch.load({}, weights_only=True), "
        "\"model.safetensors\")",
        file.path(),
        Json(file.path().native()).dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  if (length > kMaxHeaderBytes) {
    reject("{} claims a header of {}, and the limit is {}.\n{}", file.path(), format_bytes(length),
           format_bytes(kMaxHeaderBytes), kHowToSave);
  }
  if (kLengthBytes + length > file.size()) reject_truncated(file);
  std::string header(length, '\0');
  file.read_at(kLengthBytes, writable_bytes_of(header));
  return header;
}

bool has_counts(const Json& entry, const char* key) {
  return entry.contains(key) && entry[key].is_array() &&
         std::ranges::all_of(entry[key], &Json::is_number_unsigned);
}

Safetensors::Tensor parse_tensor(const File& file, std::uint64_t data_offset,
                                 const std::string& name, const Json& entry) {
  if (!has_counts(entry, "shape") || !has_counts(entry, "data_offsets") ||
      entry["data_offsets"].size() != 2 || !entry.contains("dtype") ||
      !entry["dtype"].is_string()) {
    reject("{}: '{}' lacks a valid dtype, shape or data_offsets.\n{}", file.path(), name,
           kHowToSave);
  }
  const auto type_name = entry["dtype"].get<std::string>();
  const auto* type =
      std::ranges::find_if(kTypeNames, [&](const auto& known) { return known.first == type_name; });
  if (type == kTypeNames.end()) {
    reject("{}: '{}' has the type {}, which farhop can't read.\nSave model.float() instead.",
           file.path(), name, type_name);
  }
  auto shape = entry["shape"].get<std::vector<std::uint64_t>>();
  const auto [begin, end] = entry["data_offsets"].get<std::array<std::uint64_t, 2>>();
  std::uint64_t bytes = size_of(type->second);
  bool overflow = false;
  for (const std::uint64_t extent : shape)
    overflow |= __builtin_mul_overflow(bytes, extent, &bytes);
  if (overflow || end < begin || end - begin != bytes) {
    reject("{}: the shape {} of '{}' does not match its data_offsets {}.\n{}", file.path(),
           entry["shape"].dump(), name, entry["data_offsets"].dump(), kHowToSave);
  }
  if (end > file.size() - data_offset) reject_truncated(file);
  return {type->second, std::move(shape), data_offset + begin, bytes};
}

}  // namespace

Safetensors::Safetensors(const Path& path) : file_{File::open(path)} {
  const std::string text = read_header(file_);
  const Json header = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!header.is_object()) reject("{}: its header is not valid JSON.\n{}", path, kHowToSave);

  const std::uint64_t data_offset = kLengthBytes + text.size();
  std::vector<std::pair<std::uint64_t, std::uint64_t>> extents{{file_.size(), 0}};
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      for (const auto& [key, value] : entry.items()) {
        if (value.is_string()) metadata_[key] = value.get<std::string>();
      }
      continue;
    }
    const Tensor& tensor = tensors_[name] = parse_tensor(file_, data_offset, name, entry);
    extents.emplace_back(tensor.offset, tensor.bytes);
  }
  // The format has no gaps or overlaps, so the file's size bounds the memory that reading takes.
  std::ranges::sort(extents);
  std::uint64_t expected = data_offset;
  for (const auto& [offset, bytes] : extents) {
    if (offset != expected) {
      reject("{} is damaged: its tensors overlap or leave a gap at byte {}.\n{}", path,
             std::min(offset, expected), kHowToSave);
    }
    expected += bytes;
  }
}

std::string Safetensors::metadata(const std::string& key) const {
  const auto found = metadata_.find(key);
  return found == metadata_.end() ? std::string{} : found->second;
}

std::vector<float> Safetensors::read_floats(const Tensor& tensor) const {
  Buffer<std::byte> stored(tensor.bytes);
  file_.read_at(tensor.offset, stored);
  std::vector<float> values(tensor.bytes / size_of(tensor.dtype));
  convert(tensor.dtype, stored.data(), values);
  return values;
}

}  // namespace farhop::io
