// NumPy's .npz files, which are zip archives of .npy files.
#include <zip.h>

#include <memory>

#include "farhop/core/fail.hpp"
#include "farhop/io/arrays.hpp"

namespace farhop::io {
namespace {

constexpr std::string_view kEnding = ".npy";

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

[[noreturn]] void reject_archive(const Path& path, std::string_view cause) {
  reject("cannot read {} as a .npz file: {}. Copy or save it again.", path, cause);
}

Archive open_archive(const Path& path) {
  int code = 0;
  Archive archive{zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard};
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  reject_archive(path, cause);
}

}  // namespace

std::vector<std::string> npz_keys(const Path& path) {
  const Archive archive = open_archive(path);
  std::vector<std::string> keys;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    const char* text = zip_get_name(archive.get(), i, 0);
    const std::string_view name = text != nullptr ? text : "";
    if (name.ends_with("/data.pkl")) {
      reject(
          "{} is a pickle of PyTorch's, which farhop never opens.\n"
          "Save the tensor with np.save(path, tensor.numpy()).",
          path);
    }
    if (name.ends_with(kEnding)) keys.emplace_back(name.substr(0, name.size() - kEnding.size()));
  }
  return keys;
}

NpyFile unpack_npz(const Path& path, const ArrayRequest& request) {
  const std::string key = choose_key(path, npz_keys(path), request);
  const Archive archive = open_archive(path);
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member{
      zip_fopen(archive.get(), (key + std::string{kEnding}).c_str(), 0), zip_fclose};
  if (!member) reject_archive(path, zip_strerror(archive.get()));
  const auto read = [&](std::span<std::byte> out) {
    const zip_int64_t size = zip_fread(member.get(), out.data(), out.size());
    if (size < 0) reject_archive(path, zip_file_strerror(member.get()));
    return static_cast<std::size_t>(size);
  };
  return unpack_npy(fmt::format("{}:{}", path, key), read, request.scratch);
}

}  // namespace farhop::io
