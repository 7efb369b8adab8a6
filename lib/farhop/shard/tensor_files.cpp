#include "farhop/shard/tensor_files.hpp"

#include <random>

#include "farhop/core/fail.hpp"
#include "farhop/io/publish.hpp"
#include "farhop/shard/writer.hpp"

namespace farhop::shard {

namespace fs = std::filesystem;

bool is_tensor_file(std::string_view name, std::string_view prefix) {
  const std::size_t ending = prefix.size() + 16;
  return name.starts_with(prefix) &&
         name.find_first_not_of("0123456789abcdef", prefix.size()) == ending &&
         name.substr(ending) == ".h5";
}

TensorFiles::TensorFiles(io::Path folder, std::string_view prefix, std::string_view lock_name)
    : folder_{std::move(folder)},
      prefix_{prefix},
      lock_{io::File::update(folder_ / lock_name)},
      alone_{lock_.lock()} {}

TensorFiles::~TensorFiles() {
  std::error_code ignored;
  for (const std::string& file : made_) fs::remove(folder_ / file, ignored);
}

Catalog TensorFiles::write(const Manifest& manifest, const TensorInfo& tensor,
                           const std::function<void(const ByteSink&)>& fill) {
  std::random_device entropy;
  const std::string file = fmt::format("{}{:08x}{:08x}.h5", prefix_, entropy(), entropy());
  made_.insert(file);
  ArrayPlan plan{tensor_array(tensor.domain, tensor.name), tensor.row};
  for (const Part& part : manifest.parts) {
    plan.rows.push_back(tensor.domain == Domain::kNodes ? part.nodes : part.edges);
  }
  Writer writer{folder_, {plan}, file};
  fill([&](std::span<const std::byte> bytes) { writer.append(plan.name, bytes); });
  Catalog catalog = writer.finish(manifest.set_id);
  io::sync(folder_ / file);
  return catalog;
}

void TensorFiles::drop(const std::string& file, Catalog& catalog) {
  catalog.files.erase(file);
  dropped_.insert(file);
}

void TensorFiles::publish(std::string_view index_name, std::string_view text,
                          const Catalog& catalog) {
  // From here on the index may list them, even if publishing fails.
  made_.clear();
  io::publish_text(folder_ / index_name, text);
  // Other unlisted files are what a killed writer left, unless a live one could be at work too.
  for (const auto& entry : fs::directory_iterator{folder_}) {
    const std::string name = entry.path().filename();
    const bool is_litter = alone_ && is_tensor_file(name, prefix_) && !catalog.files.contains(name);
    if (is_litter || dropped_.contains(name)) fs::remove(entry);
  }
}

}  // namespace farhop::shard
