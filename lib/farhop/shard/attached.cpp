#include "farhop/shard/attached.hpp"

#include <algorithm>
#include <random>
#include <set>

#include "farhop/core/fail.hpp"
#include "farhop/io/publish.hpp"
#include "farhop/shard/saved.hpp"
#include "farhop/shard/writer.hpp"

namespace farhop::shard {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFileStart = "attached-";

Catalog write_tensor(const io::Path& path, const Manifest& manifest, const TensorToAttach& tensor) {
  ArrayPlan plan{tensor_array(tensor.info.domain, tensor.info.name), tensor.info.row};
  for (const Part& part : manifest.parts) {
    plan.rows.push_back(tensor.info.domain == Domain::kNodes ? part.nodes : part.edges);
  }
  Writer writer{path.parent_path(), {plan}, path.filename()};
  tensor.fill([&](std::span<const std::byte> bytes) { writer.append(plan.name, bytes); });
  Catalog catalog = writer.finish(manifest.set_id);
  io::sync(path);
  return catalog;
}

// Takes a tensor of either domain out of use, and adds its file to `unused` if it had its own.
void retire(const std::string& name, Catalog& catalog, std::set<std::string>& unused) {
  for (const Domain domain : {Domain::kNodes, Domain::kEdges}) {
    const auto old = catalog.arrays.extract(tensor_array(domain, name));
    if (!old) continue;
    const std::string& file = old.mapped().pieces.front().file;
    if (is_attached_file(file)) {
      catalog.files.erase(file);
      unused.insert(file);
    } else {
      catalog.arrays[std::string{kRetiredPrefix} + old.key()] = old.mapped();
    }
  }
}

[[noreturn]] void fail_changed(const io::Path& folder) {
  fail("another command changed {} meanwhile, so nothing was attached. Try again.", folder);
}

}  // namespace

bool is_attached_file(const io::Path& name) {
  const std::string stem = name.stem();
  return name.extension() == ".h5" && stem.starts_with(kFileStart) &&
         stem.size() == kFileStart.size() + 16 &&
         stem.find_first_not_of("0123456789abcdef", kFileStart.size()) == std::string::npos;
}

void check_name_is_free(const io::Path& folder, const Manifest& manifest, const std::string& name) {
  if (std::ranges::count(manifest.tensors(), name, &TensorInfo::name) != 0) {
    reject("{} has a tensor {} already. Pass --overwrite to replace it, or choose another name.",
           folder, name);
  }
  const Catalog saved = parse_saved(read_saved_text(folder), folder, manifest);
  if (saved.arrays.contains(tensor_array(Domain::kNodes, name))) {
    reject("a tensor {} is saved in {}. Pass --overwrite to hide it, or choose another name.", name,
           folder);
  }
}

void attach_tensors(const io::Path& folder, std::uint64_t set_id,
                    std::span<const TensorToAttach> tensors, bool overwrite) {
  const io::File lock = io::File::update(folder / kAttachLockName);
  const bool alone = lock.lock();
  const std::string before = read_manifest_text(folder);
  Manifest manifest = parse_manifest(before, folder / kManifestName);
  if (manifest.set_id != set_id) fail_changed(folder);

  std::set<std::string> made;
  std::set<std::string> unused;
  try {
    std::random_device entropy;
    for (const TensorToAttach& tensor : tensors) {
      if (!overwrite) check_name_is_free(folder, manifest, tensor.info.name);
      const std::string file = fmt::format("{}{:08x}{:08x}.h5", kFileStart, entropy(), entropy());
      made.insert(file);
      Catalog added = write_tensor(folder / file, manifest, tensor);
      retire(tensor.info.name, manifest.catalog, unused);
      manifest.catalog.arrays.merge(added.arrays);
      manifest.catalog.files.merge(added.files);
    }
    // The lock keeps out neither a new partitioning, nor anyone where the file system has no locks.
    if (read_manifest_text(folder) != before) fail_changed(folder);
  } catch (...) {
    std::error_code ignored;
    for (const std::string& file : made) fs::remove(folder / file, ignored);
    throw;
  }
  io::publish_text(folder / kManifestName, to_text(manifest));

  // Other unlisted files are what a killed attach left, unless a live one could be at work too.
  for (const auto& entry : fs::directory_iterator{folder}) {
    const std::string name = entry.path().filename();
    const bool is_litter =
        alone && is_attached_file(name) && !manifest.catalog.files.contains(name);
    if (is_litter || unused.contains(name)) fs::remove(entry);
  }
}

}  // namespace farhop::shard
