#include "partition/input/ogb.hpp"

#include <algorithm>
#include <array>

#include "farhop/io/arrays.hpp"
#include "farhop/io/scratch_array.hpp"
#include "farhop/io/source.hpp"
#include "partition/input/number_lines.hpp"
#include "partition/input/seed_list.hpp"

namespace farhop::partition {
namespace {

using shard::Domain;

constexpr std::string_view kOneGraph = "farhop takes one graph, not a collection of them.";
constexpr std::array<std::string_view, 6> kStructure{
    "edge", "edge_index", "num_node_list", "num_edge_list", "num_nodes_list", "num_edges_list"};

void add_tensor(const std::string& item, const io::Path& path, OgbFolder& ogb) {
  if (is_ogb_structure(item)) return;
  const std::optional<TensorSource> tensor = ogb_tensor(item, path);
  if (!tensor || std::ranges::count(ogb.tensors, tensor->name, &TensorSource::name) != 0) {
    return ogb.unread.push_back(path);
  }
  ogb.tensors.push_back(*tensor);
}

std::uint64_t read_node_count(const io::Path& path, const io::Path& scratch) {
  io::InputStream input{path};
  if (io::holds_arrays(input)) return read_ogb_count(path, "num_nodes_list", scratch);
  NumberLines lines{input, kOneGraph};
  if (!lines.next_filled()) lines.reject("it should give the number of nodes");
  const std::uint64_t nodes = lines.count(0);
  if (lines.next_filled()) lines.reject("it counts the nodes of a second graph");
  return nodes;
}

void find_splits(const io::Path& folder, OgbFolder& ogb) {
  for (const auto& [kind, prefix] : ogb_split_kinds(folder)) {
    for (const io::Path& file : io::files_at(kind)) {
      const std::string name = prefix + ogb_item(file) + "_mask";
      if (io::ending_of(file) != ".csv" ||
          std::ranges::count(ogb.splits, name, &TensorSource::name) != 0) {
        ogb.unread.push_back(file);
      } else {
        ogb.splits.push_back({Domain::kNodes, name, file});
      }
    }
  }
}

}  // namespace

std::string ogb_item(const io::Path& file) {
  const std::string name = file.filename();
  return name.substr(0, name.find('.'));
}

bool is_ogb_structure(std::string item) {
  std::ranges::replace(item, '-', '_');
  return std::ranges::count(kStructure, item) != 0;
}

std::optional<TensorSource> ogb_tensor(std::string item, const io::Path& path) {
  std::ranges::replace(item, '-', '_');
  const bool of_nodes = item.starts_with("node_");
  if (!of_nodes && !item.starts_with("edge_")) return std::nullopt;
  const std::string name = item == "node_feat"    ? "x"
                           : item == "node_label" ? "y"
                           : item == "edge_feat"  ? "edge_attr"
                                                  : item;
  return TensorSource{.domain = of_nodes ? Domain::kNodes : Domain::kEdges,
                      .name = name,
                      .path = path,
                      .header = false,
                      .delimiter = ',',
                      .id_column = "none",
                      .float32 = name == "edge_attr"};
}

std::uint64_t read_ogb_count(const io::Path& archive, const std::string& key,
                             const io::Path& scratch) {
  io::InputStream input{archive};
  const io::NpyFile file = io::open_array(input, {.key = key, .scratch = scratch});
  if (file.layout().count != 1) reject("{} should hold one count: {}", file.path(), kOneGraph);
  std::int64_t nodes = 0;
  file.read_ids(0, {&nodes, 1});
  return nodes;
}

std::vector<std::pair<io::Path, std::string>> ogb_split_kinds(const io::Path& dataset) {
  if (!std::filesystem::is_directory(dataset / "split")) return {};
  const std::vector<io::Path> folders = io::files_at(dataset / "split");
  std::vector<std::pair<io::Path, std::string>> kinds;
  kinds.reserve(folders.size());
  for (const io::Path& kind : folders) {
    kinds.emplace_back(kind, folders.size() > 1 ? kind.filename().string() + "_" : "");
  }
  return kinds;
}

std::optional<OgbFolder> find_ogb_files(const io::Path& folder, const io::Path& scratch) {
  const io::Path raw = folder / "raw";
  if (std::error_code ignored; !std::filesystem::is_directory(raw, ignored)) return std::nullopt;
  OgbFolder ogb;
  for (const io::Path& file : io::files_at(raw)) {
    const std::string item = ogb_item(file);
    if (io::ending_of(file) != ".npz") {
      if (item == "edge") ogb.edges = file;
      if (item == "num-node-list") ogb.count_file = file;
      add_tensor(item, file, ogb);
      continue;
    }
    for (const std::string& key : io::npz_keys(file)) {
      const io::Path array = fmt::format("{}:{}", file, key);
      if (key == "edge_index") ogb.edges = array;
      if (key == "num_nodes_list") ogb.count_file = file;
      add_tensor(key, array, ogb);
    }
  }
  if (ogb.edges.empty() || ogb.count_file.empty()) {
    reject("{} lacks edge.csv.gz and num-node-list.csv.gz, or data.npz.\nOf OGB's datasets, {}",
           raw, kOneGraph);
  }
  ogb.nodes = read_node_count(ogb.count_file, scratch);
  find_splits(folder, ogb);
  return ogb;
}

TensorInput read_split(const TensorSource& split, const NodeIds& nodes, const io::Path& scratch) {
  io::ScratchArray mask{scratch};
  for (const bool listed : read_seeds(split.path, nodes)) mask.add(listed);
  return {split, std::move(mask).finish(split.path, RowType{DType::kBool})};
}

}  // namespace farhop::partition
