#include "farhop/shard/saved.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <random>
#include <set>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/io/publish.hpp"
#include "farhop/shard/document.hpp"
#include "farhop/shard/reader.hpp"
#include "farhop/shard/writer.hpp"

namespace farhop::shard {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "farhop tensors";
constexpr std::string_view kFileStart = "tensor-";
constexpr std::uint64_t kBlockBytes = 4 << 20;

bool is_tensor_file(const std::string& name) {
  constexpr std::size_t kLength = kFileStart.size() + 16 + 3;
  return name.size() == kLength && name.starts_with(kFileStart) && name.ends_with(".h5") &&
         name.find_first_not_of("0123456789abcdef", kFileStart.size()) == kLength - 3;
}

Catalog write_tensor(const io::Path& path, const Manifest& manifest, const TensorToSave& tensor) {
  ArrayPlan plan{tensor_array(Domain::kNodes, tensor.name), tensor.row};
  for (const Part& part : manifest.parts) plan.rows.push_back(part.nodes);
  Writer writer{path.parent_path(), {plan}, path.filename()};
  const std::uint64_t nodes = manifest.nodes();
  const std::uint64_t step = divide_up(kBlockBytes, tensor.row.bytes());
  Buffer<std::byte> block;
  for (std::uint64_t first = 0; first < nodes; first += step) {
    block.resize(std::min(step, nodes - first) * tensor.row.bytes());
    tensor.read(first, block);
    writer.append(plan.name, block);
  }
  Catalog catalog = writer.finish(manifest.set_id);
  io::sync(path);
  return catalog;
}

}  // namespace

std::string read_saved_text(const io::Path& folder) {
  return fs::exists(folder / kSavedIndexName) ? io::read_text(folder / kSavedIndexName) : "";
}

Catalog parse_saved(std::string_view text, const io::Path& folder, const Manifest& manifest) {
  if (text.empty()) return {};
  const io::Path source = folder / kSavedIndexName;
  Catalog catalog = read_document(kFormat, text, source, [&](const Json& json) {
    if (from_hex(json.at("set_id")) == manifest.set_id) return;
    reject("{} lists tensors of another shard set. Choose another --tensor-dir.", source);
  });
  for (const auto& [name, array] : catalog.arrays) {
    if (!std::ranges::equal(array.pieces, manifest.parts, {}, &Piece::rows, &Part::nodes)) {
      reject_damaged(source, fmt::format("{} does not fit the parts", name));
    }
  }
  return catalog;
}

void check_can_save(const io::Path& folder) {
  io::make_folder(folder);
  io::File::temporary(folder);
}

void save_tensors(const io::Path& folder, const Manifest& manifest,
                  std::span<const TensorToSave> tensors) {
  io::make_folder(folder);
  const io::File lock = io::File::update(folder / "tensors.lock");
  const bool alone = lock.lock();
  Catalog catalog = parse_saved(read_saved_text(folder), folder, manifest);
  std::set<std::string> made;
  std::set<std::string> replaced;
  try {
    std::random_device entropy;
    for (const TensorToSave& tensor : tensors) {
      const std::string file = fmt::format("{}{:08x}{:08x}.h5", kFileStart, entropy(), entropy());
      made.insert(file);
      Catalog added = write_tensor(folder / file, manifest, tensor);
      if (auto old = catalog.arrays.extract(added.arrays.begin()->first)) {
        replaced.insert(old.mapped().pieces.front().file);
        catalog.files.erase(old.mapped().pieces.front().file);
      }
      catalog.arrays.merge(added.arrays);
      catalog.files.merge(added.files);
    }
  } catch (...) {
    std::error_code ignored;
    for (const std::string& file : made) fs::remove(folder / file, ignored);
    throw;
  }
  io::publish_text(folder / kSavedIndexName,
                   write_document(kFormat, {{"set_id", to_hex(manifest.set_id)}}, catalog));

  // Other unlisted files are what a killed saver left, unless a live one could be at work too.
  for (const auto& entry : fs::directory_iterator{folder}) {
    const std::string name = entry.path().filename();
    const bool is_litter = alone && is_tensor_file(name) && !catalog.files.contains(name);
    if (is_litter || replaced.contains(name)) fs::remove(entry);
  }
}

}  // namespace farhop::shard
