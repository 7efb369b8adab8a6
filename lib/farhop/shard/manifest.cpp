#include "farhop/shard/manifest.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cctype>

#include "farhop/core/fail.hpp"
#include "farhop/shard/attached.hpp"
#include "farhop/shard/batch_names.hpp"
#include "farhop/shard/document.hpp"
#include "farhop/shard/manifest_checks.hpp"

namespace farhop::shard {
namespace {

constexpr std::string_view kFormat = "farhop shards";
// In the order of IdKind.
constexpr std::array<std::string_view, 3> kIdKinds{"dense", "integer", "text"};
constexpr std::size_t kLongestName = 64;

Json describe_ids(const NodeType& type) {
  return {{"id_kind", kIdKinds[static_cast<std::size_t>(type.id_kind)]},
          {"first_id", type.first_id}};
}

Json describe_types(const Manifest& manifest) {
  Json json{{"node_types", Json::array()}, {"edge_types", Json::array()}};
  for (const NodeType& type : manifest.node_types) {
    Json& entry = json["node_types"].emplace_back(describe_ids(type));
    entry.update({{"name", type.name}, {"nodes", type.counts}});
  }
  for (const EdgeType& type : manifest.edge_types) {
    Json& entry =
        json["edge_types"].emplace_back(Json{{"source", manifest.node_types[type.source].name},
                                             {"relation", type.relation},
                                             {"target", manifest.node_types[type.target].name},
                                             {"edges", type.counts}});
    if (type.reverse) entry["reverse"] = manifest.edge_types[*type.reverse].name;
    if (type.skipped_rows != 0) entry["skipped_rows"] = type.skipped_rows;
  }
  return json;
}

IdKind parse_id_kind(const Json& json) {
  const auto* kind = std::ranges::find(kIdKinds, json.at("id_kind").get<std::string>());
  if (kind == kIdKinds.end()) throw std::out_of_range{"its kind of id is unknown"};
  return static_cast<IdKind>(kind - kIdKinds.begin());
}

std::vector<std::uint64_t> parse_counts(const Json& json) {
  std::vector<std::uint64_t> counts;
  for (const Json& count : json.get_ref<const Json::array_t&>()) counts.push_back(to_count(count));
  return counts;
}

template <class Kind>
TypeIndex index_of(const std::vector<Kind>& types, const Json& name) {
  const auto found = std::ranges::find(types, name.get<std::string>(), &Type::name);
  if (found == types.end()) throw std::out_of_range{"it refers to a type that it doesn't have"};
  return static_cast<TypeIndex>(found - types.begin());
}

Manifest parse_untyped(const Json& json) {
  std::vector<Part> parts;
  for (const Json& part : json.at("parts")) {
    parts.push_back({to_count(part.at("nodes")), to_count(part.at("edges"))});
  }
  return untyped_manifest(parts, parse_id_kind(json), to_integer(json.at("first_id")));
}

Manifest parse_typed(const Json& json) {
  Manifest manifest{{.is_typed = true}};
  const auto& nodes = json.at("node_types").get_ref<const Json::array_t&>();
  const auto& edges = json.at("edge_types").get_ref<const Json::array_t&>();
  if (nodes.empty() || std::max(nodes.size(), edges.size()) > kMostTypes) {
    throw std::out_of_range{"its number of types is impossible"};
  }
  for (const Json& type : nodes) {
    // Read first: GCC 12 destroys an aggregate's base twice if a later initializer throws.
    const IdKind id_kind = parse_id_kind(type);
    const std::int64_t first_id = to_integer(type.at("first_id"));
    manifest.node_types.push_back(
        {{Domain::kNodes, type.at("name"), parse_counts(type.at("nodes"))}, id_kind, first_id});
  }
  for (const Json& type : edges) {
    const TypeIndex source = index_of(manifest.node_types, type.at("source"));
    const TypeIndex target = index_of(manifest.node_types, type.at("target"));
    const std::string relation = type.at("relation");
    const std::string name = edge_type_name(manifest.node_types[source].name, relation,
                                            manifest.node_types[target].name);
    manifest.edge_types.push_back(
        {{Domain::kEdges, name, parse_counts(type.at("edges"))}, relation, source, target});
    if (type.contains("skipped_rows")) {
      manifest.edge_types.back().skipped_rows = to_count(type.at("skipped_rows"));
    }
  }
  for (std::size_t i = 0; i < edges.size(); ++i) {
    if (!edges[i].contains("reverse")) continue;
    manifest.edge_types[i].reverse = index_of(manifest.edge_types, edges[i]["reverse"]);
  }
  return manifest;
}

}  // namespace

void check_tensor_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > kLongestName || !std::ranges::all_of(name, is_plain)) {
    reject("'{}' cannot name a tensor. Use up to {} letters, digits, _ and -.", name, kLongestName);
  }
  if (is_batch_array(name)) {
    reject("'{}' cannot name a tensor, since batches use that name. Choose another.", name);
  }
}

Manifest untyped_manifest(std::span<const Part> parts, IdKind id_kind, std::int64_t first_id) {
  const std::string name{kDefaultType};
  NodeType nodes{{Domain::kNodes, name}, id_kind, first_id};
  EdgeType edges{{Domain::kEdges, name}, name};
  for (const Part& part : parts) {
    nodes.counts.push_back(part.nodes);
    edges.counts.push_back(part.edges);
  }
  return {{{nodes}, {edges}}};
}

std::vector<Part> Manifest::parts() const {
  std::vector<Part> sums(part_count());
  for (std::size_t part = 0; part < sums.size(); ++part) {
    for (const NodeType& type : node_types) sums[part].nodes += type.counts[part];
    for (const EdgeType& type : edge_types) sums[part].edges += type.counts[part];
  }
  return sums;
}

std::uint64_t Manifest::nodes() const {
  std::uint64_t count = 0;
  for (const NodeType& type : node_types) count += type.count();
  return count;
}

std::uint64_t Manifest::edges() const {
  std::uint64_t count = 0;
  for (const EdgeType& type : edge_types) count += type.count();
  return count;
}

double Manifest::edge_cut() const {
  return cut_edges == 0 ? 0 : static_cast<double>(cut_edges) / static_cast<double>(edges());
}

bool Manifest::has_out_edges() const {
  return !edge_types.empty() && catalog.arrays.contains(edge_types.front().array(kOutEdges));
}

std::vector<TensorInfo> Manifest::tensors_in(const Catalog& listed) const {
  std::vector<TensorInfo> found;
  for (const Domain domain : {Domain::kNodes, Domain::kEdges}) {
    for (TypeIndex index = 0; index < type_count(domain); ++index) {
      const std::string prefix = type(domain, index).tensor_array("");
      for (auto array = listed.arrays.lower_bound(prefix);
           array != listed.arrays.end() && array->first.starts_with(prefix); ++array) {
        found.push_back({array->first.substr(prefix.size()), domain, array->second.row, index});
      }
    }
  }
  return found;
}

std::string Manifest::array_of(const TensorInfo& tensor) const {
  return type(tensor.domain, tensor.type).tensor_array(tensor.name);
}

std::string Manifest::label_of(const TensorInfo& tensor) const {
  return is_typed ? type(tensor.domain, tensor.type).name + "." + tensor.name : tensor.name;
}

const Classes* Manifest::classes_of(const TensorInfo& tensor) const {
  const auto found = catalog.arrays.find(array_of(tensor));
  const bool has_any = found != catalog.arrays.end() && found->second.classes.count != 0;
  return has_any ? &found->second.classes : nullptr;
}

std::string to_text(const Manifest& manifest) {
  Json json =
      manifest.is_typed ? describe_types(manifest) : describe_ids(manifest.node_types.front());
  json.update({{"set_id", to_hex(manifest.set_id)},
               {"parts", Json::array()},
               {"first_edge", manifest.first_edge},
               {"cut_edges", manifest.cut_edges}});
  for (const Part& part : manifest.parts()) {
    json["parts"].push_back({{"nodes", part.nodes}, {"edges", part.edges}});
  }
  return write_document(kFormat, manifest.format_version(), json, manifest.catalog);
}

Manifest parse_manifest(std::string_view text, const io::Path& source) {
  Manifest manifest;
  Catalog catalog = read_document(kFormat, text, source, [&](const Json& json) {
    manifest = json.at("format_version") == kTypedFormat ? parse_typed(json) : parse_untyped(json);
    manifest.set_id = from_hex(json.at("set_id"));
    manifest.first_edge = to_count(json.at("first_edge"));
    manifest.cut_edges = to_count(json.at("cut_edges"));
  });
  manifest.catalog = std::move(catalog);
  check_manifest(manifest, source);
  return manifest;
}

std::string read_manifest_text(const io::Path& folder) {
  std::error_code unreadable;
  if (!std::filesystem::exists(folder, unreadable)) {
    reject("the shard folder {} does not exist. Check the path, or make it with farhop partition.",
           folder);
  }
  if (!std::filesystem::exists(folder / kManifestName, unreadable) && !unreadable) {
    reject("{} holds no {}. Name a folder that farhop partition wrote.", folder, kManifestName);
  }
  return io::read_text(folder / kManifestName);
}

Manifest read_manifest(const io::Path& folder) {
  return parse_manifest(read_manifest_text(folder), folder / kManifestName);
}

bool is_shard_file(const io::Path& name) {
  return name == kManifestName || name == kAttachLockName || is_attached_file(name) ||
         (name.native().starts_with("part-") && name.extension() == ".h5");
}

}  // namespace farhop::shard
