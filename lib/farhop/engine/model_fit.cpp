#include "farhop/engine/model_fit.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/sample/source.hpp"

namespace farhop::engine {
namespace {

using shard::Domain;

bool is_features(const shard::TensorInfo& tensor) {
  return tensor.domain == Domain::kNodes && tensor.name == "x";
}

// An edge type without the tensor is unweighted, as when PyG's edge_weight_dict leaves it out.
std::vector<shard::TensorInfo> edge_weights_for(const model::Model& model,
                                                const store::Shards& shards) {
  const shard::Manifest& manifest = shards.manifest();
  const std::set<TypeIndex> weighted = model.needs().weighted;
  if (model.edge_weight().empty() || weighted.empty()) return {};
  std::vector<shard::TensorInfo> found = manifest.tensors();
  std::erase_if(found, [&](const shard::TensorInfo& tensor) {
    return tensor.domain != Domain::kEdges || tensor.name != model.edge_weight();
  });
  const bool has_any = !found.empty();
  std::erase_if(found, [&](const auto& tensor) { return !weighted.contains(tensor.type); });
  if (!has_any || std::ranges::any_of(found, [](const auto& it) { return it.row.width() != 1; })) {
    reject(
        "{0} has no edge tensor '{1}' with one number an edge, for the model's edge weights.\nName "
        "another with {2}, or partition with {3}.",
        shards.folder(), model.edge_weight(), option_name("edge_weight"),
        manifest.is_typed ? fmt::format("tensors.{} in the schema", model.edge_weight())
                          : fmt::format("--edge-data {}=FILE", model.edge_weight()));
  }
  for (const auto& tensor : found) sample::require_numbers(manifest, tensor, "edge weights");
  return found;
}

}  // namespace

model::Model load_model(rma::Cluster& cluster, const io::Path& path,
                        const model::Options& options) {
  model::Model model = cluster.agree_on([&] { return model::Model{path, options}; });
  const std::uint64_t expected = cluster.broadcast_value(model.fingerprint());
  cluster.agree([&] {
    if (model.fingerprint() == expected) return;
    reject("{} is another model than rank 0 has. Give every host the same file.", path);
  });
  return model;
}

model::Schema schema_of(const store::Shards& shards) {
  const shard::Manifest& manifest = shards.manifest();
  model::Schema schema{.origin = shards.folder(), .is_typed = manifest.is_typed};
  for (const shard::NodeType& type : manifest.node_types) schema.node_types.push_back({type.name});
  for (const shard::EdgeType& type : manifest.edge_types) {
    schema.edge_types.push_back({manifest.node_types[type.source].name, type.relation,
                                 manifest.node_types[type.target].name});
  }
  for (const shard::TensorInfo& tensor : manifest.tensors()) {
    if (is_features(tensor)) schema.node_types[tensor.type].features = tensor.row.width();
  }
  return schema;
}

std::vector<DType> feature_types(const shard::Manifest& manifest) {
  std::vector types(manifest.node_types.size(), DType::kFloat32);
  for (const shard::TensorInfo& tensor : manifest.tensors()) {
    if (is_features(tensor)) types[tensor.type] = tensor.row.dtype;
  }
  return types;
}

void name_seed_type(sample::Options& options, bool are_links, const model::Model& model) {
  const model::Schema& schema = model.schema();
  if (are_links || !options.node_type.empty() || schema.node_types.size() == 1) return;
  const std::vector<TypeIndex> outputs = model.output_types();
  if (outputs.size() == 1) options.node_type = schema.node_types[outputs.front()].name;
}

void check_seed_types(const sample::SeedTypes& seeds, const model::Model& model) {
  const auto name = [&](TypeIndex type) { return model.schema().node_types[type].name; };
  const std::vector<TypeIndex> outputs = model.output_types();
  for (const TypeIndex type : {seeds.nodes, seeds.targets}) {
    if (std::ranges::count(outputs, type) != 0) continue;
    std::vector<std::string> names(outputs.size());
    std::ranges::transform(outputs, names.begin(), name);
    reject("the model has no output for {}. It has one for {}.", name(type),
           fmt::join(names, ", "));
  }
  if (model.output_width(seeds.nodes) == model.output_width(seeds.targets)) return;
  reject("a link's score is a dot product, but the model gives {} for {} and {} for {}.",
         counted(model.output_width(seeds.nodes), "value"), name(seeds.nodes),
         model.output_width(seeds.targets), name(seeds.targets));
}

void check_hops(std::size_t fanout_hops, std::size_t model_hops) {
  if (fanout_hops == model_hops) return;
  reject("{} has {}, but the model has {}. Give one number for each layer.", option_name("fanout"),
         counted(fanout_hops, "hop"), counted(model_hops, "layer"));
}

std::vector<shard::TensorInfo> tensors_for(const model::Model& model, const store::Shards& shards) {
  const std::set<TypeIndex> types = model.needs().features;
  std::vector<shard::TensorInfo> tensors = shards.manifest().tensors();
  std::erase_if(tensors,
                [&](const auto& it) { return !is_features(it) || !types.contains(it.type); });
  std::ranges::move(edge_weights_for(model, shards), std::back_inserter(tensors));
  return tensors;
}

store::Contents contents_for(const model::Model& model, const store::Shards& shards) {
  store::Contents contents{.tensors = tensors_for(model, shards)};
  const std::set<TypeIndex> used = model.needs().edges;
  for (TypeIndex type = 0; type < shards.manifest().edge_types.size(); ++type) {
    if (!used.contains(type)) contents.unused_edge_types.insert(type);
  }
  return contents;
}

void doubt_edge_weights(const model::Model& model, const shard::Manifest& manifest,
                        const Notify& warn) {
  if (!model.may_lack_edge_weights()) return;
  const std::set<TypeIndex> weighted = model.needs().weighted;
  for (const shard::TensorInfo& tensor : manifest.tensors()) {
    const bool is_named =
        tensor.name == "weight" || tensor.name == "weights" || tensor.name == "edge_weight";
    if (!is_named || tensor.domain != Domain::kEdges || !weighted.contains(tensor.type) ||
        tensor.row.width() != 1 || manifest.classes_of(tensor) != nullptr) {
      continue;
    }
    return warn(fmt::format(
        "the model runs without edge weights, though it could take the shards' tensor "
        "'{}'.\nIf it was trained with them, pass {}; if not, {}.",
        tensor.name, option_name("edge_weight", tensor.name), option_name("no_edge_weight")));
  }
}

}  // namespace farhop::engine
