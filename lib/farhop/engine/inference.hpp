#pragma once

#include <memory>
#include <span>
#include <vector>

#include "farhop/core/text.hpp"
#include "farhop/model/gcn_norm.hpp"
#include "farhop/model/model.hpp"
#include "farhop/sample/options.hpp"
#include "farhop/store/store.hpp"

namespace farhop::engine {

using model::GcnNorm;

// Collective. Every rank reads the file, and all must find the same model.
model::Model load_model(rma::Cluster& cluster, const io::Path& path,
                        const model::Options& options = {});
// The sampling on which a model with that many hops gives its exact output.
inline sample::Options every_edge(std::size_t hops) {
  return {.fanout = std::vector(hops, sample::kEveryEdge)};
}
// Refuses a fanout that doesn't have a hop for each of the model's.
void check_hops(std::size_t fanout_hops, std::size_t model_hops);

// The tensors that the model reads: the features, then any edge weights. Refuses a graph that lacks
// one, or has one that doesn't fit.
std::vector<shard::TensorInfo> tensors_for(const model::Model& model, const io::Path& model_path,
                                           const store::Shards& shards);

// Warns if the shards have a tensor of edge weights that the model could take and doesn't.
void doubt_edge_weights(const model::Model& model, const shard::Manifest& manifest,
                        const Notify& warn);

// A model made ready to run on a store. Threads share it.
class Inference {
 public:
  // Collective. The store has the tensors_for the model. With GcnNorm::kGraph it finds the whole
  // graph's degrees, and can then run with either norm.
  Inference(const store::Store& store, const model::Model& model, model::Workload workload,
            GcnNorm norm);

  const store::Graph& graph() const { return graph_; }
  const store::Table& features() const { return features_; }
  DType feature_type() const { return feature_type_; }
  const model::Model& model() const { return model_; }
  const model::Plan& plan() const { return *plan_; }
  std::size_t hops() const { return hops_; }
  const RowType& output() const { return output_; }
  // Whether any stage has EdgeRule::kNormalized.
  bool normalizes() const;
  // Refuses a kind of sample that the model can't be run on.
  void check_sampling(const sample::Options& options) const;
  // Each node's GcnScales in the whole graph. Null unless they are needed.
  const store::Table* gcn_factors() const { return gcn_factors_.get(); }
  // Null if the edges all weigh 1.
  const store::Tensor* edge_weights() const { return edge_weights_; }

 private:
  const store::Graph& graph_;
  const store::Table& features_;
  DType feature_type_;
  model::Model model_;
  const store::Tensor* edge_weights_ = nullptr;
  std::unique_ptr<model::Plan> plan_;
  std::size_t hops_;
  RowType output_;
  std::unique_ptr<store::Table> gcn_factors_;
};

}  // namespace farhop::engine
