#include "farhop/model/convolutions.hpp"

#include <algorithm>
#include <utility>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"

namespace farhop::model {
namespace {

std::string aggregator_named(const std::string& name) {
  return folded(name) == "add" ? "sum" : folded(name);
}

Reduction take_reduction(Assembly& assembly, const std::string& option, const std::string& usual) {
  const auto own = assembly.take("aggr");
  if (!own && option.empty()) assembly.assume(fmt::format("aggr='{}'", usual));
  const std::string name = aggregator_named(own.value_or(option.empty() ? usual : option));
  if (!option.empty() && name != aggregator_named(option)) {
    assembly.refuse(
        fmt::format("contradicts {}. Leave that option out.", option_name("aggregation", option)));
  }
  assembly.mention(name);
  if (name == "mean") return Reduction::kMean;
  if (name == "sum") return Reduction::kSum;
  if (name == "max") return Reduction::kMax;
  assembly.refuse(fmt::format("can aggregate by mean, sum or max, not by '{}'.", name));
}

// Puts the outputs of `more` after those of `linear`.
void append_outputs(Linear& linear, const Linear& more) {
  linear.outputs += more.outputs;
  linear.weights.insert(linear.weights.end(), more.weights.begin(), more.weights.end());
  linear.bias.insert(linear.bias.end(), more.bias.begin(), more.bias.end());
}

// One product for each head's dot product of `vectors` with the outputs of `values`.
Linear scores_of(const Linear& values, const std::vector<float>& vectors, std::size_t heads) {
  Linear scores{values.inputs, heads, std::vector<float>(heads * values.inputs),
                std::vector<float>(heads)};
  for (std::size_t row = 0; row < values.outputs; ++row) {
    const std::size_t head = row / (values.outputs / heads);
    scores.bias[head] += vectors[row] * values.bias[row];
    for (std::size_t i = 0; i < values.inputs; ++i) {
      scores.weights[head * values.inputs + i] +=
          vectors[row] * values.weights[row * values.inputs + i];
    }
  }
  return scores;
}

// A product of the given shape. Only some layers give it a bias.
Linear read_projection(Assembly& assembly, const std::string& name, std::size_t outputs,
                       bool has_bias) {
  Weights& weights = assembly.weights();
  Linear linear{assembly.width(), outputs,
                weights.read(assembly.key(name + ".weight"), {outputs, assembly.width()})};
  if (has_bias) linear.bias = weights.read_or(assembly.key(name + ".bias"), outputs, 0);
  linear.bias.resize(outputs);
  return linear;
}

// PyG has two matrices in GAT before version 2.5 and between types, and one in GATv2 with
// share_weights.
Linear read_attention_matrix(Assembly& assembly, const Attention& attention, bool v2,
                             bool for_targets) {
  const auto has = [&](const std::string& name) {
    return assembly.weights().has(assembly.key(name + ".weight"));
  };
  const char* const source = v2 ? "lin_l" : has("lin") ? "lin" : "lin_src";
  const char* const target = v2 ? "lin_r" : "lin_dst";
  return read_projection(assembly, for_targets && has(target) ? target : source, attention.values(),
                         v2);
}

std::vector<float> read_vectors(Assembly& assembly, const Attention& attention, const char* name) {
  return assembly.weights().read(assembly.key(name), {1, attention.heads, attention.channels});
}

// These two make what attention reads from the rows so far: of a source, and of a target.
Linear message_product(Assembly& assembly, const Attention& attention, bool v2) {
  Linear rows = read_attention_matrix(assembly, attention, v2, false);
  if (v2) return rows;
  append_outputs(rows,
                 scores_of(rows, read_vectors(assembly, attention, "att_src"), attention.heads));
  return rows;
}

Linear query_product(Assembly& assembly, const Attention& attention, bool v2) {
  Linear rows = read_attention_matrix(assembly, attention, v2, true);
  if (v2) return rows;
  return scores_of(rows, read_vectors(assembly, attention, "att_dst"), attention.heads);
}

// Adds to the rows so far what `operation` makes of the kept ones, once those are the rows so far.
template <class Make>
void add_term(Assembly& assembly, const Join& kept, const Make& operation) {
  const Join sum = assembly.keep();
  assembly.append(kept);
  assembly.append(operation());
  if (assembly.width() != sum.width) {
    assembly.refuse(
        fmt::format("adds rows of {} values to rows of {}.", assembly.width(), sum.width));
  }
  assembly.append(Join{Join::kAdd, sum.slot, sum.width});
}

// The width of the bias or the residual shows it, if the layer has either.
bool averages_heads(Assembly& assembly, const Attention& attention) {
  for (const std::string& key : {assembly.key("bias"), assembly.key("res.weight")}) {
    if (!assembly.weights().has(key)) continue;
    const Shape& shape = assembly.weights().shape(key);
    return !shape.empty() && shape[0] == attention.channels;
  }
  return !assembly.take_flag("concat", true);
}

// One matrix for the aggregate of the neighbours, and any other for the node's own row.
void append_with_root(Assembly& assembly, Aggregate aggregate, const std::string& neighbors,
                      const std::string& own) {
  const std::size_t inputs = aggregate.width = assembly.width();
  Linear linear = read_linear(assembly.weights(), assembly.key(neighbors), inputs);
  const bool has_root = assembly.weights().has(assembly.key(own + ".weight"));
  if (const auto ends = assembly.take_ends()) {
    aggregate.along = ends->along();
    assembly.append(aggregate);
    assembly.append(linear);
    if (!has_root) return;
    return add_term(assembly, ends->targets,
                    [&] { return read_projection(assembly, own, linear.outputs, false); });
  }
  if (has_root) {
    // The two matrices go side by side, for one product with [reduced | row].
    const Linear root = read_projection(assembly, own, linear.outputs, false);
    std::vector<float> both(2 * linear.weights.size());
    for (std::size_t i = 0; i < linear.weights.size(); i += inputs) {
      std::copy_n(&linear.weights[i], inputs, &both[2 * i]);
      std::copy_n(&root.weights[i], inputs, &both[2 * i + inputs]);
    }
    linear.inputs *= 2;
    linear.weights = std::move(both);
    aggregate.root = Root::kAppended;
  }
  assembly.append(aggregate);
  assembly.append(std::move(linear));
}

// Leaving the option out assumes nothing, as the model then says whether it has weights.
bool takes_weights(Assembly& assembly) {
  return !assembly.gives("weighted") || assembly.take_flag("weighted", true);
}

// For a matrix that is stored as inputs x outputs.
Linear transposed(std::span<const float> stored, std::size_t inputs) {
  const std::size_t outputs = stored.size() / inputs;
  Linear linear{inputs, outputs, std::vector<float>(stored.size()), std::vector<float>(outputs)};
  for (std::size_t i = 0; i < stored.size(); ++i) {
    linear.weights[i % outputs * inputs + i / outputs] = stored[i];
  }
  return linear;
}

// PyG 1.x keeps GCN's matrix as inputs x outputs.
Linear read_gcn_matrix(Assembly& assembly) {
  Weights& weights = assembly.weights();
  if (const std::string key = assembly.key("lin.weight"); weights.has(key)) {
    return read_projection(assembly, "lin", weights.shape(key, 2)[0], false);
  }
  const std::size_t inputs = assembly.width();
  const std::size_t outputs = weights.shape(assembly.key("weight"), 2)[1];
  return transposed(weights.read(assembly.key("weight"), {inputs, outputs}), inputs);
}

// RGCNConv's matrix for each relation, from its blocks or bases if it has those.
std::vector<Linear> read_relations(Assembly& assembly, std::size_t relations) {
  Weights& weights = assembly.weights();
  const std::string key = assembly.key("weight");
  const bool has_blocks = weights.shape(key).size() == 4;
  const bool has_bases = !has_blocks && weights.has(assembly.key("comp"));
  const Shape shape = weights.shape(key, has_blocks ? 4 : 3);
  const std::size_t blocks = has_blocks ? shape[1] : 1;
  const std::size_t inputs = assembly.width();
  const std::size_t outputs = blocks * shape.back();
  if (blocks * shape[shape.size() - 2] != inputs || (!has_bases && shape[0] != relations)) {
    assembly.refuse("has weights that don't fit its input, or the number of relations.");
  }
  const std::vector<float> stored = weights.read(key, shape);
  const std::vector<float> mixes =
      has_bases ? weights.read(assembly.key("comp"), {relations, shape[0]}) : std::vector<float>{};
  const std::size_t size = stored.size() / shape[0];

  std::vector<Linear> linears;
  for (std::size_t relation = 0; relation < relations; ++relation) {
    std::vector<float> matrix(inputs * outputs);
    for (std::size_t base = 0; has_bases && base < shape[0]; ++base) {
      const float share = mixes[relation * shape[0] + base];
      for (std::size_t i = 0; i < size; ++i) matrix[i] += share * stored[base * size + i];
    }
    for (std::size_t row = 0; !has_bases && row < inputs; ++row) {
      const std::size_t block = row / (inputs / blocks);
      std::copy_n(&stored[relation * size + row * shape.back()], shape.back(),
                  &matrix[row * outputs + block * shape.back()]);
    }
    linears.push_back(transposed(matrix, inputs));
  }
  return linears;
}

}  // namespace

void append_sage(Assembly& assembly, const std::string& aggregation) {
  assembly.name_family("GraphSAGE");
  append_with_root(assembly, {take_reduction(assembly, aggregation, "mean")}, "lin_l", "lin_r");
  if (assembly.take_flag("normalize", false)) {
    assembly.mention("unit length");
    assembly.append(Normalize{Normalize::kUnitLength, 1e-12F});
  }
}

void append_graph_conv(Assembly& assembly, const std::string& aggregation) {
  assembly.name_family("GraphConv");
  const Aggregate aggregate{.reduction = take_reduction(assembly, aggregation, "sum"),
                            .weighted = takes_weights(assembly)};
  append_with_root(assembly, aggregate, "lin_rel", "lin_root");
}

void append_gin(Assembly& assembly, const std::string& aggregation) {
  assembly.name_family("GIN");
  const float eps = assembly.weights().read(assembly.key("eps"), {1})[0];
  Aggregate aggregate{take_reduction(assembly, aggregation, "sum"), Root::kDropped,
                      assembly.width()};
  const auto ends = assembly.take_ends();
  if (ends) {
    aggregate.along = ends->along();
  } else {
    aggregate.own_scale = 1 + eps;
  }
  assembly.append(aggregate);
  if (!ends) return;
  add_term(assembly, ends->targets, [&] {
    return Affine{std::vector(assembly.width(), 1 + eps), std::vector<float>(assembly.width())};
  });
}

void append_rgcn(Assembly& assembly, const std::string& aggregation) {
  if (!assembly.schema().merges_nodes()) {
    assembly.refuse("is an RGCNConv, which needs a file from farhop.export_model.");
  }
  assembly.name_family("R-GCN");
  Weights& weights = assembly.weights();
  const Reduction reduction = take_reduction(assembly, aggregation, "mean");
  const Join input = assembly.keep();
  std::vector<Linear> linears = read_relations(assembly, assembly.schema().edge_types.size());
  const std::size_t outputs = linears.front().outputs;
  linears.front().bias = weights.read_or(assembly.key("bias"), outputs, 0);
  for (TypeIndex relation = 0; relation < linears.size(); ++relation) {
    const auto term = [&] {
      assembly.append(
          Aggregate{.reduction = reduction, .width = input.width, .along = {relation, input.slot}});
      return std::move(linears[relation]);
    };
    relation == 0 ? assembly.append(term()) : add_term(assembly, input, term);
  }
  if (!weights.has(assembly.key("root"))) return;
  add_term(assembly, input, [&] {
    return transposed(weights.read(assembly.key("root"), {input.width, outputs}), input.width);
  });
}

void append_gcn(Assembly& assembly) {
  assembly.name_family("GCN");
  Aggregate aggregate{Reduction::kNormalized, Root::kDropped, assembly.width()};
  if (assembly.take_flag("normalize", true)) {
    assembly.mention("symmetric normalisation");
    if (!assembly.take_flag("add_self_loops", true) || assembly.take_flag("improved", false)) {
      assembly.refuse("is not supported: a GCNConv that normalises needs PyG's default options.");
    }
  } else {
    assembly.mention("sum with no normalisation or added self-loops");
    aggregate.reduction = Reduction::kSum;
    aggregate.weighted = takes_weights(assembly);
  }
  if (const auto ends = assembly.take_ends()) aggregate.along = ends->along();
  Linear linear = read_gcn_matrix(assembly);
  linear.bias = assembly.weights().read_or(assembly.key("bias"), linear.outputs, 0);
  assembly.append(aggregate);
  assembly.append(std::move(linear));
}

void append_gat(Assembly& assembly, bool v2) {
  assembly.name_family(v2 ? "GATv2" : "GAT");
  const Shape& shape = assembly.weights().shape(assembly.key(v2 ? "att" : "att_src"), 3);
  Attention attention{shape[1], shape[2], assembly.take_number("negative_slope", 0.2F),
                      assembly.take_flag("add_self_loops", true)};
  attention.averages_heads = averages_heads(assembly, attention);
  assembly.mention(fmt::format("{} head{}", attention.heads, attention.heads == 1 ? "" : "s"));
  if (v2) attention.weights = read_vectors(assembly, attention, "att");
  const std::size_t outputs = attention.output_width();
  const auto ends = assembly.take_ends();

  std::optional<Join> residual;
  if (assembly.weights().has(assembly.key("res.weight"))) {
    assembly.mention("residual");
    const Join input = assembly.keep();
    if (ends) assembly.append(ends->targets);
    assembly.append(read_projection(assembly, "res", outputs, false));
    residual = assembly.keep();
    assembly.append(input);
  }
  Linear rows = message_product(assembly, attention, v2);
  if (ends) {
    const Join sources = assembly.keep();
    assembly.append(ends->targets);
    assembly.append(query_product(assembly, attention, v2));
    attention.along = {ends->edge_type, assembly.keep().slot};
    assembly.append(sources);
  } else {
    append_outputs(rows, query_product(assembly, attention, v2));
  }
  assembly.append(std::move(rows));
  assembly.append(std::move(attention));
  if (residual) assembly.append(Join{Join::kAdd, residual->slot, outputs});
  assembly.append(Affine::adding(assembly.weights().read_or(assembly.key("bias"), outputs, 0)));
}

}  // namespace farhop::model
