#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "farhop/core/dtype.hpp"
#include "farhop/model/options.hpp"
#include "farhop/model/stage.hpp"

namespace farhop::model {

struct Architecture;

// What a plan is for, which decides where multiplying before aggregating pays.
enum class Workload {
  kWholeGraph,  // every row is computed once and read by many edges
  kBatches,     // sources far outnumber targets
};

// A trained PyG model.
class Model {
 public:
  // Reads a safetensors file. Whatever in it isn't understood is an InputError, as is an exported
  // model whose example isn't reproduced.
  explicit Model(const std::filesystem::path& path, const Options& options = {});

  // Such as "GraphSAGE, 1433 → 16 → 7, mean, ReLU", then what had to be assumed.
  const std::string& description() const { return description_; }
  std::size_t input_width() const;
  std::size_t output_width() const;
  // How many layers pass messages.
  std::size_t hops() const;
  // Whether the output is a layer's embeddings, and so no scores of classes.
  bool gives_embeddings() const { return options_.layer != 0; }
  GcnNorm gcn_norm() const { return options_.gcn_norm; }
  // If the output is one score, the value above which it stands for class 1.
  std::optional<float> threshold() const;
  // The edge tensor that weights the edges of GCN and GraphConv, or empty.
  const std::string& edge_weight() const { return options_.edge_weight; }
  // Whether it could take edge weights, and the user has said neither which nor that it has none.
  bool may_lack_edge_weights() const;
  // The key of a tensor that holds NaN or an infinity, or empty.
  const std::string& not_finite() const { return not_finite_; }
  // A hash of everything that decides the output.
  std::uint64_t fingerprint() const;

  // Packs the weights for feature rows of this type. The plan doesn't refer to the model.
  std::unique_ptr<Plan> plan(Workload workload, DType features) const;

 private:
  std::shared_ptr<const Architecture> architecture_;
  Options options_;
  std::string description_;
  std::string not_finite_;
};

}  // namespace farhop::model
