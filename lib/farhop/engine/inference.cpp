#include "farhop/engine/inference.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/core/text.hpp"
#include "farhop/sample/source.hpp"

namespace farhop::engine {
namespace {

std::unique_ptr<store::Table> make_gcn_factors(const store::Store& store,
                                               const store::Tensor* weights) {
  const store::Shards& shards = store.shards();
  const store::Graph& graph = *store.lists(kOnlyType);
  auto table = std::make_unique<store::Table>(shards.cluster(), shards.node_layout(kOnlyType),
                                              sizeof(model::GcnScales));
  shards.for_own_parts([&](std::size_t part) {
    const std::span factors = table->part<model::GcnScales>(part);
    const std::span records = graph.nodes().part<const store::NodeRecord>(part);
    const auto weight_at = [&](std::uint64_t edge) {
      float weight = 1;
      if (weights == nullptr) return weight;
      const store::Table& values = *weights->table;
      convert(weights->row.dtype, &values.part(part)[edge * values.row_bytes()], {&weight, 1});
      return weight;
    };
    graph.with_entry_type([&]<class Entry>(Entry) {
      const std::span edges = graph.edges().part<const Entry>(part);
      std::uint64_t edge = 0;
      for (std::size_t i = 0; i < factors.size(); ++i) {
        const NodeId node = shards.node_layout(kOnlyType)[part].first + i;
        model::GcnDegree degree;
        for (const std::uint64_t end = edge + records[i].degree; edge < end; ++edge) {
          degree.add(edges[edge].source == node, weight_at(edge));
        }
        factors[i] = degree.scales();
      }
    });
  });
  return table;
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

void check_hops(std::size_t fanout_hops, std::size_t model_hops) {
  if (fanout_hops == model_hops) return;
  reject("{} has {}, but the model has {}. Give one number for each layer.", option_name("fanout"),
         counted(fanout_hops, "hop"), counted(model_hops, "layer"));
}

std::vector<shard::TensorInfo> tensors_for(const model::Model& model, const io::Path& model_path,
                                           const store::Shards& shards) {
  if (shards.manifest().is_typed) reject("{} is a model for a graph without types.", model_path);
  const std::vector<shard::TensorInfo> tensors = shards.manifest().tensors();
  const auto features = std::ranges::find(tensors, "x", &shard::TensorInfo::name);
  if (features == tensors.end() || features->domain != shard::Domain::kNodes) {
    reject("{} has no features, and a model needs them. Partition it with --features.",
           shards.folder());
  }
  if (features->row.width() != model.input_width()) {
    reject(
        "{} takes {} features a node, but {} has {}.\nUse the model that was trained on these "
        "features, or partition with the model's own.",
        model_path, model.input_width(), shards.folder(), features->row.width());
  }
  if (model.edge_weight().empty()) return {*features};
  const auto weights = std::ranges::find(tensors, model.edge_weight(), &shard::TensorInfo::name);
  if (weights == tensors.end() || weights->domain != shard::Domain::kEdges ||
      weights->row.width() != 1) {
    reject(
        "{0} has no edge tensor '{1}' with one number an edge, for the model's edge weights.\nName "
        "another with {2}, or partition with --edge-data {1}=FILE.",
        shards.folder(), model.edge_weight(), option_name("edge_weight"));
  }
  sample::require_numbers(shards.manifest(), *weights, "edge weights");
  return {*features, *weights};
}

void doubt_edge_weights(const model::Model& model, const shard::Manifest& manifest,
                        const Notify& warn) {
  if (!model.may_lack_edge_weights()) return;
  for (const shard::TensorInfo& tensor : manifest.tensors()) {
    const bool is_named =
        tensor.name == "weight" || tensor.name == "weights" || tensor.name == "edge_weight";
    if (!is_named || tensor.domain != shard::Domain::kEdges || tensor.row.width() != 1 ||
        manifest.classes_of(tensor) != nullptr) {
      continue;
    }
    return warn(fmt::format(
        "the model runs without edge weights, though it could take the shards' tensor "
        "'{}'.\nIf it was trained with them, pass {}; if not, {}.",
        tensor.name, option_name("edge_weight", tensor.name), option_name("no_edge_weight")));
  }
}

Inference::Inference(const store::Store& store, const model::Model& model, model::Workload workload,
                     GcnNorm norm)
    : graph_{*store.lists(kOnlyType)},
      features_{*store.find(shard::Domain::kNodes, kOnlyType, "x")->table},
      feature_type_{store.find(shard::Domain::kNodes, kOnlyType, "x")->row.dtype},
      model_{model},
      hops_{model.hops()},
      output_{DType::kFloat32, {model.output_width()}} {
  store.shards().cluster().agree([&] {
    plan_ = model.plan(workload, feature_type_);
    if (model.edge_weight().empty()) return;
    edge_weights_ = store.find(shard::Domain::kEdges, kOnlyType, model.edge_weight());
    if (edge_weights_ == nullptr) {
      reject("the model needs the edge tensor '{}'. Open the store with it.", model.edge_weight());
    }
  });
  if (normalizes() && norm == GcnNorm::kGraph)
    gcn_factors_ = make_gcn_factors(store, edge_weights_);
}

void Inference::check_sampling(const sample::Options& options) const {
  if (options.direction != Direction::kIn || options.subgraph != Subgraph::kDirectional) {
    reject(
        "inference with another direction or subgraph is not supported, as a layer is computed "
        "from a hop of in-edges.");
  }
  for (const auto& [is_given, name] : {std::pair{!options.weight.empty(), "weight"},
                                       {!options.time.empty(), "time"},
                                       {options.exclude != Exclude::kNone, "exclude"}}) {
    if (!is_given || model_.gcn_norm() == GcnNorm::kBatch || !normalizes()) continue;
    reject(
        "GCN on a sample by {} needs {}: the whole graph's degrees fit only a "
        "uniform draw from all edges.",
        option_name(name), option_name("gcn_norm", "batch"));
  }
}

bool Inference::normalizes() const {
  return std::ranges::any_of(plan_->stages(), [](const auto& stage) {
    return stage->edge_rule() == model::EdgeRule::kNormalized;
  });
}

}  // namespace farhop::engine
