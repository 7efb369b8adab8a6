#include "farhop/job/inference.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::job {
namespace {

std::unique_ptr<store::Table> make_gcn_factors(const store::Store& store) {
  const store::Shards& shards = store.shards();
  const store::Graph& graph = store.graph();
  auto table =
      std::make_unique<store::Table>(shards.cluster(), shards.node_layout(), sizeof(float));
  shards.for_own_parts([&](std::size_t part) {
    const std::span factors = table->part<float>(part);
    const std::span records = graph.nodes().part<const store::NodeRecord>(part);
    graph.with_entry_type([&]<class Entry>(Entry) {
      const Entry* edges = graph.edges().part<const Entry>(part).data();
      for (std::size_t i = 0; i < factors.size(); ++i) {
        const Entry* end = edges + records[i].degree;
        const auto loops =
            std::ranges::count(edges, end, shards.node_layout()[part].first + i, &Entry::source);
        factors[i] = gcn_factor(records[i].degree - loops);
        edges = end;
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
  reject("--fanout has {}, but the model has {}. Give one number for each layer.",
         counted(fanout_hops, "hop"), counted(model_hops, "layer"));
}

shard::TensorInfo features_for(const model::Model& model, const io::Path& model_path,
                               const store::Shards& shards) {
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
  return *features;
}

Inference::Inference(const store::Store& store, const model::Model& model, model::Workload workload,
                     GcnNorm norm)
    : graph_{store.graph()},
      features_{*store.find("x")->table},
      hops_{model.hops()},
      output_{DType::kFloat32, {model.output_width()}} {
  store.shards().cluster().agree([&] { plan_ = model.plan(workload, store.find("x")->row.dtype); });
  if (normalizes() && norm == GcnNorm::kGraph) gcn_factors_ = make_gcn_factors(store);
}

bool Inference::normalizes() const {
  return std::ranges::any_of(plan_->stages(), [](const auto& stage) {
    return stage->edge_rule() == model::EdgeRule::kNormalized;
  });
}

}  // namespace farhop::job
