#include <fmt/ranges.h>
#include <omp.h>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/io/field.hpp"
#include "farhop/shard/document.hpp"
#include "farhop/shard/reader.hpp"
#include "farhop/shard/saved.hpp"
#include "farhop/store/footprint.hpp"
#include "job_options.hpp"
#include "partition/partition.hpp"

namespace farhop::app {
namespace {

constexpr std::int64_t kMostHosts = 1 << 24;
constexpr std::size_t kMostClassesShown = 8;

void add_options(po::options_description& options) {
  auto add = options.add_options();
  add("json", flag(), "Print JSON");
  add("verify", flag(), "Check every byte of the shards and saved tensors against its checksum");
  add_tensor_dir_option(options);
  add("hosts", value("N"), "Estimate the memory that each of N hosts needs to hold the shards");
}

std::uint64_t bytes_on_disk(const shard::Manifest& manifest) {
  std::uint64_t bytes = 0;
  for (const auto& [name, file] : manifest.catalog.files) bytes += file.bytes;
  return bytes;
}

bool of_nodes(const shard::TensorInfo& tensor) { return tensor.domain == shard::Domain::kNodes; }

std::vector<std::uint64_t> shape_of(const shard::TensorInfo& tensor,
                                    const shard::Manifest& manifest) {
  return tensor.row.shape_with(of_nodes(tensor) ? manifest.nodes() : manifest.edges());
}

const char* kind_of_id(const shard::Manifest& manifest) {
  return manifest.node_types[kOnlyType].id_kind == shard::IdKind::kText ? "text" : "int64";
}

std::string describe(const shard::Classes* classes) {
  if (classes == nullptr) return "";
  std::string text = "; " + counted(classes->count, "class", "classes");
  for (std::size_t i = 0; i < std::min(classes->names.size(), kMostClassesShown); ++i) {
    text += (i == 0 ? ": " : ", ") + io::shown(classes->names[i]);
  }
  return classes->names.size() > kMostClassesShown ? text + " and more" : text;
}

struct HostNeed {
  std::size_t hosts;
  std::uint64_t bytes;
};

std::optional<HostNeed> host_need(const Arguments& arguments, const shard::Manifest& manifest) {
  if (!arguments.has("hosts")) return std::nullopt;
  const std::size_t hosts = arguments.integer("hosts", 1, kMostHosts);
  return HostNeed{hosts,
                  store::Footprint{manifest, {.tensors = manifest.tensors()}}.on_fullest_of(hosts)};
}

// Without --verify, a bad index of saved tensors doesn't hide the graph.
shard::Catalog saved_in(const io::Path& folder, const shard::Manifest& manifest, bool verify) {
  try {
    return shard::parse_saved(shard::read_saved_text(folder), folder, manifest);
  } catch (const InputError& error) {
    if (verify) throw;
    Arguments::warnings()(error.what());
    return {};
  }
}

void print_json(const shard::Manifest& manifest, const shard::Catalog& saved,
                std::optional<HostNeed> need) {
  nlohmann::ordered_json json{{"format_version", manifest.format_version()},
                              {"set_id", shard::to_hex(manifest.set_id)},
                              {"nodes", manifest.nodes()},
                              {"edges", manifest.edges()},
                              {"parts", manifest.part_count()},
                              {"edge_cut", manifest.edge_cut()},
                              {"out_edges", manifest.has_out_edges()},
                              {"ids", kind_of_id(manifest)},
                              {"bytes", bytes_on_disk(manifest)},
                              {"tensors", nlohmann::ordered_json::object()}};
  const auto entry_of = [&](const shard::TensorInfo& tensor) {
    return nlohmann::ordered_json{{"of", of_nodes(tensor) ? "nodes" : "edges"},
                                  {"dtype", name_of(tensor.row.dtype)},
                                  {"shape", shape_of(tensor, manifest)}};
  };
  for (const shard::TensorInfo& tensor : manifest.tensors()) {
    json["tensors"][tensor.name] = entry_of(tensor);
    if (const shard::Classes* classes = manifest.classes_of(tensor)) {
      json["tensors"][tensor.name]["classes"] = classes->count;
      json["tensors"][tensor.name]["class_names"] = classes->names;
    }
  }
  json["saved_tensors"] = nlohmann::ordered_json::object();
  for (const shard::TensorInfo& tensor : manifest.tensors_in(saved)) {
    json["saved_tensors"][tensor.name] = entry_of(tensor);
  }
  for (const shard::Part& part : manifest.parts()) {
    json["part_nodes"].push_back(part.nodes);
    json["part_edges"].push_back(part.edges);
  }
  if (need) json["host_bytes"] = need->bytes;
  fmt::print("{}\n", json.dump(2));
}

void print_table(const shard::Manifest& manifest, const shard::Catalog& saved,
                 std::optional<HostNeed> need) {
  const partition::Balance balance = partition::balance_of(manifest);
  fmt::print("nodes     {}, with {} ids\n", with_commas(manifest.nodes()), kind_of_id(manifest));
  fmt::print("edges     {}{}\n", with_commas(manifest.edges()),
             manifest.has_out_edges() ? ", also stored as out-edges" : "");
  fmt::print("parts     {}, {} in all\n", manifest.part_count(),
             format_bytes(bytes_on_disk(manifest)));
  fmt::print("edge cut  {:.1f}%\n", 100 * manifest.edge_cut());
  fmt::print("balance   {:.2f} in nodes, {:.2f} in in-edges\n", balance.nodes, balance.edges);
  fmt::print("format    version {}, set {}\n", manifest.format_version(),
             shard::to_hex(manifest.set_id));
  for (const shard::TensorInfo& tensor : manifest.tensors()) {
    fmt::print("tensor    {}: {} {}, of {}{}\n", tensor.name, name_of(tensor.row.dtype),
               shape_of(tensor, manifest), of_nodes(tensor) ? "nodes" : "edges",
               describe(manifest.classes_of(tensor)));
  }
  for (const shard::TensorInfo& tensor : manifest.tensors_in(saved)) {
    fmt::print("saved     {}: {} {}, of nodes\n", tensor.name, name_of(tensor.row.dtype),
               shape_of(tensor, manifest));
  }
  if (!need) return;
  fmt::print("memory    {} on the fullest of {}, with every tensor\n", format_bytes(need->bytes),
             counted(need->hosts, "host"));
}

int run(const Arguments& arguments) {
  const io::Path folder = arguments.text("graph");
  const shard::Manifest manifest = shard::read_manifest(folder);
  const std::optional<HostNeed> need = host_need(arguments, manifest);
  const io::Path saved_folder = arguments.has("tensor-dir") ? tensor_dir(arguments) : folder;
  if (!std::filesystem::is_directory(saved_folder)) {
    reject("--tensor-dir {} is not a folder. Check the path.", saved_folder);
  }
  const shard::Catalog saved = saved_in(saved_folder, manifest, arguments.flag("verify"));
  if (arguments.flag("verify")) {
    shard::verify(folder, manifest.catalog, manifest.set_id, omp_get_max_threads());
    shard::verify(saved_folder, saved, manifest.set_id, omp_get_max_threads());
    arguments.notes()("every checksum matches");
  }
  arguments.flag("json") ? print_json(manifest, saved, need) : print_table(manifest, saved, need);
  return 0;
}

}  // namespace

Command info_command() {
  return {.name = "info",
          .summary = "Describe a shard folder, and check it",
          .usage = "GRAPH [options]",
          .example = "farhop info graph/ --verify",
          .takes_graph = true,
          .add_options = add_options,
          .run = run};
}

}  // namespace farhop::app
