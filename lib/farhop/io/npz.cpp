// NumPy's .npz files, which are zip archives of .npy files.
#include <zip.h>

#include <memory>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/io/arrays.hpp"
#include "farhop/io/foreign_formats.hpp"

namespace farhop::io {
namespace {

constexpr std::string_view kEnding = ".npy";
constexpr std::size_t kLongestWordFile = 256;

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

// Reads one array's .npy file, as ReadBytes.
class Member {
 public:
  Member(const Path& path, const std::string& key) : path_{path}, archive_{open_archive(path)} {
    zip_file_t* file = zip_fopen(archive_.get(), (key + std::string{kEnding}).c_str(), 0);
    if (file == nullptr) reject_archive(path, zip_strerror(archive_.get()));
    file_.reset(file, zip_fclose);
  }

  std::size_t operator()(std::span<std::byte> out) const {
    const zip_int64_t size = zip_fread(file_.get(), out.data(), out.size());
    if (size < 0) reject_archive(path_, zip_file_strerror(file_.get()));
    return static_cast<std::size_t>(size);
  }

 private:
  Path path_;
  std::shared_ptr<zip_t> archive_;
  std::shared_ptr<zip_file_t> file_;
};

}  // namespace

std::vector<std::string> npz_keys(const Path& path) {
  const Archive archive = open_archive(path);
  std::vector<std::string> keys;
  for (zip_int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    const char* text = zip_get_name(archive.get(), i, 0);
    const std::string_view name = text != nullptr ? text : "";
    if (!name.ends_with(kEnding)) refuse_foreign_archive(path, name);
    if (name.ends_with(kEnding)) keys.emplace_back(name.substr(0, name.size() - kEnding.size()));
  }
  return keys;
}

NpyFile unpack_npz(const Path& path, const ArrayRequest& request) {
  const std::string key = choose_key(path, npz_keys(path), request);
  return unpack_npy(fmt::format("{}:{}", path, key), Member{path, key}, request.scratch);
}

std::string npz_word(const Path& path, const std::string& key) {
  std::string bytes(kLongestWordFile, '\0');
  bytes.resize(Member{path, key}(writable_bytes_of(bytes)));
  bytes.erase(0, bytes.rfind('\n') + 1);
  std::erase(bytes, '\0');  // NumPy's text has four bytes a letter
  return bytes;
}

}  // namespace farhop::io
