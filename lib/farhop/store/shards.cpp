#include "farhop/store/shards.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/core/parallel.hpp"
#include "farhop/io/paths.hpp"
#include "farhop/shard/attached.hpp"
#include "farhop/shard/reader.hpp"
#include "farhop/store/footprint.hpp"

namespace farhop::store {

shard::TensorInfo node_tensor(const shard::Types& types,
                              const std::vector<shard::TensorInfo>& tensors, TypeIndex type,
                              std::string_view name) {
  std::string others;
  for (const shard::TensorInfo& tensor : tensors) {
    if (tensor.domain != shard::Domain::kNodes || tensor.type != type) continue;
    if (tensor.name == name) return tensor;
    others += (others.empty() ? "" : ", ") + tensor.name;
  }
  reject("there is no node tensor '{}'{}. {} has {}.", name,
         types.of_type(shard::Domain::kNodes, type), types.is_typed ? "That type" : "The graph",
         others.empty() ? "none" : others);
}

Shards::Shards(rma::Cluster& cluster, io::Path folder, Holders holders, int threads)
    : cluster_{cluster}, folder_{std::move(folder)}, threads_{threads} {
  std::vector<std::vector<int>> eligible;
  std::string own_text;
  cluster.agree([&] {
    eligible = eligible_ranks(cluster.hosts(), holders);
    const bool may_hold = std::ranges::any_of(
        eligible, [&](const auto& ranks) { return std::ranges::count(ranks, cluster.rank()); });
    std::error_code unreadable;
    if (may_hold || std::filesystem::exists(folder_ / shard::kManifestName, unreadable)) {
      own_text = shard::read_manifest_text(folder_);
    }
  });
  const std::string text = cluster.broadcast(own_text);
  cluster.agree([&] {
    manifest_ = shard::parse_manifest(text, folder_ / shard::kManifestName);
    if (!own_text.empty() && own_text != text) {
      reject("{} holds another shard set than rank 0 sees on {}. Give every host the same one.",
             folder_, cluster.hosts().front().name);
    }
  });

  owners_ = place_parts(stored_bytes(manifest_), eligible);
  for (const shard::NodeType& type : manifest_.node_types) {
    nodes_.push_back(make_layout(type.counts, owners_));
  }
  const shard::Array& in_every_file =
      array_named(manifest_.node_types.front().array(shard::kInputOrder));
  for_own_parts([&](std::size_t part) {
    shard::check_file(folder_, in_every_file.pieces[part].file, manifest_.catalog,
                      manifest_.set_id);
  });
}

void Shards::open_saved(const io::Path& folder) {
  saved_folder_ = folder.empty() ? folder_ : folder;
  std::string text;
  cluster_.agree_on_root([&] { text = shard::read_saved_text(saved_folder_); });
  text = cluster_.broadcast(text);
  cluster_.agree([&] { saved_ = shard::parse_saved(text, saved_folder_, manifest_); });
  // A tensor of the set itself goes before a saved one of the same name.
  std::erase_if(saved_.arrays,
                [&](const auto& named) { return manifest_.catalog.arrays.contains(named.first); });
}

shard::Saver Shards::saver(std::uint32_t id) const {
  // Resolved, so that neither a change of directory nor of a link moves the save.
  const io::Path graph = io::resolved(folder_);
  return {graph, manifest_, saved_folder_.empty() ? graph : io::resolved(saved_folder_), saved_,
          id};
}

std::vector<shard::TensorInfo> Shards::tensors() const {
  std::vector<shard::TensorInfo> all = manifest_.tensors();
  std::ranges::move(saved_tensors(), std::back_inserter(all));
  return all;
}

void Shards::check_new_name(TypeIndex type, const std::string& name, bool overwrite) const {
  shard::check_tensor_name(name);
  const shard::TensorInfo added{name, shard::Domain::kNodes, {}, type};
  const auto clashes = [&](const auto& other) { return manifest_.names_clash(added, other); };
  const std::string shown = name + manifest_.of_type(added.domain, type);
  if (std::ranges::any_of(manifest_.tensors(), clashes)) {
    reject("{} has a tensor {} already, which jobs never change. Choose another name.", folder_,
           shown);
  }
  if (!overwrite && is_saved(manifest_.array_of(added))) {
    reject(
        "a tensor {} is saved in {} already. Pass {} to start it afresh, or choose "
        "another name.",
        shown, saved_folder_, option_name("overwrite"));
  }
}

const shard::Array& Shards::array_named(const std::string& array) const {
  return (is_saved(array) ? saved_ : manifest_.catalog).arrays.at(array);
}

const io::Path& Shards::folder_of(const std::string& array) const {
  return is_saved(array) ? saved_folder_ : folder_;
}

Layout Shards::layout_of(const std::string& array, std::uint64_t first_row) const {
  std::vector<std::uint64_t> rows;
  for (const shard::Piece& piece : array_named(array).pieces) rows.push_back(piece.rows);
  return make_layout(rows, owners_, first_row);
}

void Shards::for_own_parts(const std::function<void(std::size_t)>& step) const {
  const auto first = std::ranges::find(owners_, cluster_.rank()) - owners_.begin();
  const auto count = std::ranges::count(owners_, cluster_.rank());
  cluster_.agree([&] { parallel_for(count, threads_, [&](std::size_t i) { step(first + i); }); });
}

std::unique_ptr<Table> Shards::load(const std::string& array, std::uint64_t first_row,
                                    const Check& is_sound) const {
  const shard::Array& stored = array_named(array);
  auto table = std::make_unique<Table>(cluster_, layout_of(array, first_row), stored.row.bytes());
  for_own_parts([&](std::size_t part) {
    const std::string& file = stored.pieces[part].file;
    if (is_saved(array)) {
      shard::check_file(saved_folder_, file, saved_, manifest_.set_id);
    } else if (shard::is_attached_file(file)) {
      shard::check_file(folder_, file, manifest_.catalog, manifest_.set_id);
    }
    read(array, part, table->part(part));
    if (is_sound && !is_sound(*table, part)) reject_unsound(array, part);
  });
  return table;
}

void Shards::read(const std::string& array, std::size_t part, std::span<std::byte> out) const {
  shard::read_piece(folder_of(array), array_named(array).pieces[part], out);
}

void Shards::reject_unsound(const std::string& array, std::size_t part) const {
  shard::reject_damaged(folder_of(array) / array_named(array).pieces[part].file,
                        fmt::format("{} has a value that is out of range", array));
}

}  // namespace farhop::store
