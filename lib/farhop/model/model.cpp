#include "farhop/model/model.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "farhop/core/fail.hpp"
#include "farhop/core/hash.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/core/text.hpp"
#include "farhop/model/assemble.hpp"
#include "farhop/model/example.hpp"
#include "farhop/model/reorder.hpp"
#include "farhop/model/stock.hpp"
#include "farhop/model/threshold.hpp"
#include "farhop/model/tiled_plan.hpp"

namespace farhop::model {
namespace {

std::unique_ptr<Plan> plan_of(const Architecture& model, Workload workload, RowTypes types) {
  return make_tiled_plan(reorder(model.operations, workload, types), types, model.input_width);
}

// Of the rows after the first `count` operations.
std::size_t width_at(const Architecture& model, std::size_t count) {
  std::size_t width = model.input_width;
  for (std::size_t i = 0; i < count; ++i) width = width_after(model.operations[i], width);
  return width;
}

bool has_weighted_layer(const Architecture& model) {
  return std::ranges::any_of(model.operations, [](const Operation& operation) {
    const auto* aggregate = std::get_if<Aggregate>(&operation);
    return aggregate != nullptr &&
           (aggregate->weighted || aggregate->reduction == Reduction::kNormalized);
  });
}

void reject_unused(const Weights& weights, std::string_view cure) {
  const std::vector<std::string> keys = weights.unused();
  if (keys.empty()) return;
  reject("{}: the key '{}' is not understood{}.\n{}", weights.file().path(), keys.front(),
         keys.size() == 1 ? "" : ", along with " + counted(keys.size() - 1, "other"), cure);
}

Architecture read_exported(Weights& weights, const std::string& layers, const Options& options) {
  const io::Path& path = weights.file().path();
  if (layers.empty()) reject("{} has an example but no list of layers. Export it again.", path);
  if (!options.layers.empty())
    reject("{} lists its own layers. Leave out {}.", path, option_name("layers"));
  const std::string origin = fmt::format("the list of layers in {}", path);
  Architecture model = assemble(parse_description(layers, origin), weights, options, origin);
  // The example vouches for the options, and for leaving out modules that are never called.
  check_example(weights, *plan_of(model, Workload::kWholeGraph, {}));
  model.assumptions.clear();
  return model;
}

Architecture read_state_dict(Weights& weights, const Options& options) {
  const io::Path& path = weights.file().path();
  if (!options.layers.empty()) {
    const std::string origin = fmt::format("{} for {}", option_name("layers"), path);
    Architecture model =
        assemble(parse_description(options.layers, origin), weights, options, origin);
    reject_unused(weights, option_name("layers") +
                               " must list every module that has weights, and after a GINConv the "
                               "modules of its nn.");
    return model;
  }
  const StockModel stock = recognize_stock_model(weights, options.activation);
  Architecture model = assemble(stock.description, weights, options, path);
  reject_unused(weights,
                "It is not part of PyG's stock GraphSAGE, GCN, GAT or GIN. For a custom module, "
                "list its layers with " +
                    option_name("layers") + ", or save it with farhop.export_model.");
  model.assumptions.insert(model.assumptions.end(), stock.assumptions.begin(),
                           stock.assumptions.end());
  return model;
}

std::string summary_of(const Architecture& model) {
  std::vector<std::size_t> widths{model.input_width};
  for (const std::size_t end : model.layer_ends) widths.push_back(width_at(model, end));
  const std::size_t output = width_at(model, model.operations.size());
  if (output != widths.back()) widths.push_back(output);
  return fmt::format("{}, {}, {}", fmt::join(model.families, " + "), fmt::join(widths, " → "),
                     fmt::join(model.traits, ", "));
}

std::uint64_t hash_of(const Operation& operation) {
  const auto of = [](const std::vector<float>& values) { return checksum(bytes_of(values)); };
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  return std::visit(Overloaded{
                        [&](const Aggregate& it) {
                          const std::uint64_t key =
                              make_key(it.reduction, it.root, it.width, bits(it.own_scale));
                          return it.weighted ? make_key(key) : key;
                        },
                        [&](const Attention& it) {
                          return make_key(it.heads, it.channels, bits(it.negative_slope),
                                          it.adds_loop, it.averages_heads, of(it.weights));
                        },
                        [&](const Linear& it) { return make_key(of(it.weights), of(it.bias)); },
                        [&](const Affine& it) { return make_key(of(it.scale), of(it.shift)); },
                        [&](const Activation& it) { return make_key(it.kind, of(it.parameter)); },
                        [&](const Normalize& it) { return make_key(it.kind, bits(it.epsilon)); },
                        [](const Keep& it) { return make_key(it.slot); },
                        [](const Join& it) { return make_key(it.kind, it.slot); },
                        [](const Select& it) { return checksum(bytes_of(it.columns)); },
                    },
                    operation);
}

}  // namespace

Model::Model(const std::filesystem::path& path, const Options& options) : options_{options} {
  const io::Safetensors file{path};
  Weights weights{file};
  const std::string layers = file.metadata("farhop.layers");
  const bool exported = !layers.empty() || weights.has_example();
  Architecture model =
      exported ? read_exported(weights, layers, options) : read_state_dict(weights, options);

  description_ = summary_of(model);
  not_finite_ = weights.not_finite();
  if (options_.edge_weight.empty()) options_.edge_weight = file.metadata("farhop.edge_weight");
  if (!options_.edge_weight.empty()) {
    if (options.no_edge_weight) {
      reject("{} runs with the edge tensor '{}'. Leave out {}.", path, options_.edge_weight,
             option_name("no_edge_weight"));
    }
    if (!has_weighted_layer(model)) {
      reject("{} is for GCN layers and GraphConv, and {} has none. Leave it out.",
             option_name("edge_weight"), path);
    }
    description_ += ", edges weighted by " + options_.edge_weight;
  } else if (exported && weights.has(fmt::format("{}edge_weight", kExportPrefix))) {
    reject("{} was exported with edge weights, but names no tensor of them. Pass {}.", path,
           option_name("edge_weight"));
  } else if (has_weighted_layer(model) && !exported && !options.no_edge_weight) {
    model.assumptions.emplace_back("edge_weight=None");
  }
  if (options.layer > model.layer_ends.size()) {
    reject("{} is past the end of {}, which has {}.",
           option_name("layer", std::to_string(options.layer)), path,
           counted(model.layer_ends.size(), "layer"));
  }
  if (options.layer != 0) {
    model.operations.resize(model.layer_ends[options.layer - 1]);
    description_ += fmt::format(", up to layer {}", options.layer);
  }
  if (options.precision == Precision::kBfloat16) description_ += ", in bfloat16";
  if (exported) description_ += "; reproduces PyG on its example";
  if (!model.assumptions.empty()) {
    description_ += fmt::format("; assumed PyG's defaults for what a state dict doesn't show: {}",
                                fmt::join(model.assumptions, ", "));
  }
  architecture_ = std::make_shared<Architecture>(std::move(model));
}

std::size_t Model::input_width() const { return architecture_->input_width; }

std::size_t Model::output_width() const {
  return width_at(*architecture_, architecture_->operations.size());
}

std::size_t Model::hops() const {
  return std::ranges::count_if(architecture_->operations, reads_edges);
}

bool Model::may_lack_edge_weights() const {
  return options_.edge_weight.empty() && !options_.no_edge_weight &&
         has_weighted_layer(*architecture_);
}

std::optional<float> Model::threshold() const {
  if (gives_embeddings() || output_width() != 1) return std::nullopt;
  return threshold_of(*architecture_);
}

std::uint64_t Model::fingerprint() const {
  std::uint64_t key = make_key(input_width(), options_.precision, checksum(options_.edge_weight));
  for (const Operation& operation : architecture_->operations) {
    key = make_key(key, operation.index(), hash_of(operation));
  }
  return key;
}

std::unique_ptr<Plan> Model::plan(Workload workload, DType features) const {
  const bool narrow = options_.precision == Precision::kBfloat16;
  return plan_of(*architecture_, workload, {features, narrow ? DType::kBfloat16 : DType::kFloat32});
}

}  // namespace farhop::model
