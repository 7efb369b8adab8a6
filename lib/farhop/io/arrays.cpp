#include "farhop/io/arrays.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/scratch_array.hpp"
#include "farhop/io/source.hpp"

namespace farhop::io {
namespace {

constexpr std::size_t kMostKeysShown = 12;
constexpr std::size_t kBlockBytes = 256 << 10;

bool is_zip(InputStream& input) { return input.start().starts_with("PK\x03\x04"); }

// The signature may follow a user block, of a power of two from 512 bytes.
bool is_hdf5(InputStream& input) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  if (input.start().starts_with(kSignature.substr(0, 4))) return true;
  // MATLAB's files are of this kind, but their arrays would come out transposed.
  if (is_npy(input) || is_zip(input) || !input.is_plain_file() ||
      input.start().starts_with("MATLAB 7.3"))
    return false;
  const File file = File::open(input.path());
  std::string found(kSignature.size(), '\0');
  for (std::uint64_t at = 512; at + found.size() <= file.size() && found != kSignature; at *= 2) {
    file.read_at(at, writable_bytes_of(found));
  }
  return found == kSignature;
}

}  // namespace

bool holds_arrays(InputStream& input) { return is_npy(input) || is_zip(input) || is_hdf5(input); }

bool is_npz(InputStream& input) { return is_zip(input) && input.is_plain_file(); }

NpyFile open_array(InputStream& input, const ArrayRequest& request) {
  const Path& path = input.path();
  if (is_zip(input) || is_hdf5(input)) {
    input.require_plain_file();
    return is_zip(input) ? unpack_npz(path, request) : unpack_hdf5(path, request);
  }
  if (!request.key.empty()) {
    reject("{} is a .npy file, which holds one array. Leave out :{}.", path, request.key);
  }
  if (input.is_plain_file()) return NpyFile{path};
  return unpack_npy(
      path, [&](std::span<std::byte> out) { return input.read(out); }, request.scratch);
}

std::string choose_key(const Path& path, const std::vector<std::string>& keys,
                       const ArrayRequest& request) {
  if (keys.empty()) reject("{} holds no arrays. Unpack it, and name a file from it.", path);
  if (request.key.empty() && keys.size() == 1) return keys.front();
  const auto is_wanted = [&](const std::string& key) {
    if (!request.key.empty()) return key == request.key || key == "/" + request.key;
    return std::ranges::count(request.usual_keys, plain_name(key)) != 0;
  };
  if (std::ranges::count_if(keys, is_wanted) == 1) return *std::ranges::find_if(keys, is_wanted);

  std::string list;
  for (const std::string& key : std::span{keys}.first(std::min(keys.size(), kMostKeysShown))) {
    list += (list.empty() ? "" : ", ") + shown(key);
  }
  reject("{} holds {}{}: {}{}.\nPick one, as in {}:NAME.", path,
         request.key.empty() ? "" : fmt::format("no {} among its ", shown(request.key)),
         counted(keys.size(), "array"), list, keys.size() > kMostKeysShown ? " and more" : "",
         path);
}

NpyFile unpack_npy(const Path& name, const ReadBytes& read, const Path& scratch) {
  const NpyLayout layout = read_npy_layout(name, read);
  ScratchArray array{scratch};
  array.check_room(name, layout);
  const std::uint64_t claimed = layout.count * size_of(layout.dtype);
  Buffer<std::byte> block(kBlockBytes);
  std::uint64_t held = 0;
  // Only a read that meets the end has the archive's checksum compared.
  for (std::size_t size = 0; held <= claimed && (size = read(block)) != 0; held += size) {
    array.append(std::span{block}.first(size));
  }
  if (held != claimed) {
    reject("{} is {} for {} of shape {}. Copy or save it again.", name,
           held < claimed ? "cut short" : "too long", name_of(layout.dtype),
           shape_text(layout.shape));
  }
  return std::move(array).finish(name, layout);
}

void read_arrays_or_tables(
    const Path& path, const std::function<void(const NpyFile&)>& read_array,
    const std::function<void(InputStream&, const std::string&)>& read_table) {
  for (const auto& [file, part, folder] : select_files(path)) {
    InputStream input{file, folder};
    if (holds_arrays(input)) {
      std::error_code ignored;  // a folder that is missing is named when it is needed
      const Path scratch = std::filesystem::temp_directory_path(ignored);
      read_array(open_array(input, {.key = part, .scratch = scratch}));
    } else {
      read_table(input, part);
    }
  }
}

}  // namespace farhop::io
