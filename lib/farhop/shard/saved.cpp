#include "farhop/shard/saved.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/shard/document.hpp"
#include "farhop/shard/reader.hpp"
#include "farhop/shard/tensor_files.hpp"

namespace farhop::shard {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "farhop tensors";
constexpr std::string_view kFileStart = "tensor-";
constexpr std::uint64_t kBlockBytes = 4 << 20;

void stream_rows(const TensorToSave& tensor, std::uint64_t nodes, const ByteSink& sink) {
  const std::uint64_t step = divide_up(kBlockBytes, tensor.row.bytes());
  Buffer<std::byte> block;
  for (std::uint64_t first = 0; first < nodes; first += step) {
    block.resize(std::min(step, nodes - first) * tensor.row.bytes());
    tensor.read(first, block);
    sink(block);
  }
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
  TensorFiles files{folder, kFileStart, "tensors.lock"};
  Catalog catalog = parse_saved(read_saved_text(folder), folder, manifest);
  for (const TensorToSave& tensor : tensors) {
    Catalog added =
        files.write(manifest, {tensor.name, Domain::kNodes, tensor.row},
                    [&](const ByteSink& sink) { stream_rows(tensor, manifest.nodes(), sink); });
    if (auto old = catalog.arrays.extract(added.arrays.begin()->first)) {
      files.drop(old.mapped().pieces.front().file, catalog);
    }
    catalog.arrays.merge(added.arrays);
    catalog.files.merge(added.files);
  }
  files.publish(kSavedIndexName,
                write_document(kFormat, {{"set_id", to_hex(manifest.set_id)}}, catalog), catalog);
}

}  // namespace farhop::shard
