#include "farhop/shard/manifest.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cctype>

#include "farhop/core/fail.hpp"
#include "farhop/core/ids.hpp"
#include "farhop/shard/attached.hpp"
#include "farhop/shard/batch_names.hpp"
#include "farhop/shard/document.hpp"
#include "farhop/shard/reader.hpp"

namespace farhop::shard {
namespace {

constexpr std::string_view kFormat = "farhop shards";
// In the order of IdKind.
constexpr std::array<std::string_view, 3> kIdKinds{"dense", "integer", "text"};
constexpr std::size_t kLongestName = 64;

// Whether every node, id and edge position has a number. The sums are wide so as not to wrap.
bool has_possible_parts(const Manifest& manifest) {
  __int128_t nodes = 0;
  __int128_t edges_end = manifest.first_edge;
  for (const Part& part : manifest.parts) {
    nodes += part.nodes;
    edges_end += part.edges;
  }
  return !manifest.parts.empty() && nodes <= kMaxNodes &&
         manifest.first_id + nodes - 1 <= std::numeric_limits<std::int64_t>::max() &&
         edges_end <= std::numeric_limits<EdgePosition>::max();
}

// Sizes and types become addresses, so they must agree before any array is read.
void check_arrays(const Manifest& manifest, const io::Path& source) {
  const auto require = [&](const std::string& name, const RowType& row, auto rows_of) {
    const auto found = manifest.catalog.arrays.find(name);
    if (found == manifest.catalog.arrays.end() || found->second.row != row ||
        !std::ranges::equal(found->second.pieces, manifest.parts,
                            [&](const Piece& piece, const Part& part) {
                              return piece.rows == rows_of(piece, part);
                            })) {
      reject_damaged(source, fmt::format("{} does not fit the parts", name));
    }
  };
  const auto nodes = [](const Piece&, const Part& part) { return part.nodes; };
  const auto edges = [](const Piece&, const Part& part) { return part.edges; };
  const auto fences = [](const Piece&, const Part& part) { return part.nodes + 1; };
  const auto any = [](const Piece& piece, const Part&) { return piece.rows; };

  if (!has_possible_parts(manifest)) reject_damaged(source, "its parts are impossible");
  require(kInOffsets, {DType::kUint64}, fences);
  const auto entries = manifest.catalog.arrays.find(kInEdges);
  const bool wide =
      entries != manifest.catalog.arrays.end() && entries->second.row.dtype == DType::kUint64;
  const RowType entry{wide ? DType::kUint64 : DType::kUint32, {2}};
  require(kInEdges, entry, edges);
  if (manifest.has_out_edges()) {
    require(kOutOffsets, {DType::kUint64}, fences);
    require(kOutEdges, entry, any);
    const std::vector<Piece>& out = manifest.catalog.arrays.at(kOutEdges).pieces;
    require(kOutPositions, {DType::kUint64}, [&](const Piece&, const Part& part) {
      return out[&part - manifest.parts.data()].rows;
    });
    __int128_t missing = manifest.edges();
    for (const Piece& piece : out) missing -= piece.rows;
    if (missing != 0) reject_damaged(source, "its out-edges and in-edges differ in number");
  }
  require(kInputOrder, {DType::kUint32}, nodes);
  if (manifest.id_kind == IdKind::kText) {
    require(kIdSpans, {DType::kUint64, {2}}, nodes);
    require(kIdText, {DType::kUint8}, any);
  } else {
    require(kIds, {DType::kInt64}, nodes);
  }
  if (manifest.id_kind != IdKind::kDense) {
    require(kIdIndex, {DType::kUint64, {2}}, nodes);
    require(kIdBuckets, {DType::kUint32, {2}}, nodes);
  }
  for (const TensorInfo& tensor : manifest.tensors()) {
    const std::string name = tensor_array(tensor.domain, tensor.name);
    tensor.domain == Domain::kNodes ? require(name, tensor.row, nodes)
                                    : require(name, tensor.row, edges);
  }
}

}  // namespace

std::string tensor_array(Domain domain, std::string_view name) {
  return fmt::format("{}/default/tensors/{}", domain == Domain::kNodes ? "nodes" : "edges", name);
}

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

std::uint64_t Manifest::nodes() const {
  std::uint64_t count = 0;
  for (const Part& part : parts) count += part.nodes;
  return count;
}

std::uint64_t Manifest::edges() const {
  std::uint64_t count = 0;
  for (const Part& part : parts) count += part.edges;
  return count;
}

double Manifest::edge_cut() const {
  return cut_edges == 0 ? 0 : static_cast<double>(cut_edges) / static_cast<double>(edges());
}

const Classes* Manifest::classes_of(std::string_view tensor) const {
  for (const Domain domain : {Domain::kNodes, Domain::kEdges}) {
    const auto found = catalog.arrays.find(tensor_array(domain, tensor));
    if (found != catalog.arrays.end() && found->second.classes.count != 0) {
      return &found->second.classes;
    }
  }
  return nullptr;
}

std::vector<TensorInfo> tensors_in(const Catalog& catalog) {
  std::vector<TensorInfo> found;
  for (const Domain domain : {Domain::kNodes, Domain::kEdges}) {
    const std::string prefix = tensor_array(domain, "");
    for (const auto& [name, array] : catalog.arrays) {
      if (name.starts_with(prefix))
        found.push_back({name.substr(prefix.size()), domain, array.row});
    }
  }
  return found;
}

std::string to_text(const Manifest& manifest) {
  Json parts = Json::array();
  for (const Part& part : manifest.parts) {
    parts.push_back({{"nodes", part.nodes}, {"edges", part.edges}});
  }
  return write_document(kFormat,
                        {{"set_id", to_hex(manifest.set_id)},
                         {"parts", parts},
                         {"first_edge", manifest.first_edge},
                         {"cut_edges", manifest.cut_edges},
                         {"id_kind", kIdKinds[static_cast<std::size_t>(manifest.id_kind)]},
                         {"first_id", manifest.first_id}},
                        manifest.catalog);
}

Manifest parse_manifest(std::string_view text, const io::Path& source) {
  Manifest manifest;
  manifest.catalog = read_document(kFormat, text, source, [&](const Json& json) {
    manifest.set_id = from_hex(json.at("set_id"));
    for (const Json& part : json.at("parts")) {
      manifest.parts.push_back({to_count(part.at("nodes")), to_count(part.at("edges"))});
    }
    manifest.first_edge = to_count(json.at("first_edge"));
    manifest.cut_edges = to_count(json.at("cut_edges"));
    const auto* kind = std::ranges::find(kIdKinds, json.at("id_kind").get<std::string>());
    if (kind == kIdKinds.end()) reject_damaged(source, "its kind of id is unknown");
    manifest.id_kind = static_cast<IdKind>(kind - kIdKinds.begin());
    manifest.first_id = to_integer(json.at("first_id"));
  });
  check_arrays(manifest, source);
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
