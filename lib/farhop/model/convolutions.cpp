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

// The product that makes the rows which `attention` reads.
Linear attention_rows(Assembly& assembly, Attention& attention, bool v2) {
  Weights& weights = assembly.weights();
  const Shape vectors{1, attention.heads, attention.channels};
  // PyG has two matrices in GAT before version 2.5, and one in GATv2 with share_weights.
  const char* const source = v2                                        ? "lin_l"
                             : weights.has(assembly.key("lin.weight")) ? "lin"
                                                                       : "lin_src";
  const std::string target = v2 ? "lin_r" : "lin_dst";
  const Linear values = read_projection(assembly, source, attention.values(), v2);
  const Linear queries = weights.has(assembly.key(target + ".weight"))
                             ? read_projection(assembly, target, attention.values(), v2)
                             : values;
  Linear rows = values;
  if (v2) {
    attention.weights = weights.read(assembly.key("att"), vectors);
    append_outputs(rows, queries);
  } else {
    append_outputs(
        rows, scores_of(values, weights.read(assembly.key("att_src"), vectors), attention.heads));
    append_outputs(
        rows, scores_of(queries, weights.read(assembly.key("att_dst"), vectors), attention.heads));
  }
  return rows;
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
  if (assembly.weights().has(assembly.key(own + ".weight"))) {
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

// PyG 1.x keeps GCN's matrix as inputs x outputs.
Linear read_gcn_matrix(Assembly& assembly) {
  Weights& weights = assembly.weights();
  if (const std::string key = assembly.key("lin.weight"); weights.has(key)) {
    return read_projection(assembly, "lin", weights.shape(key, 2)[0], false);
  }
  const std::size_t inputs = assembly.width();
  const std::size_t outputs = weights.shape(assembly.key("weight"), 2)[1];
  const std::vector<float> stored = weights.read(assembly.key("weight"), {inputs, outputs});
  Linear linear{inputs, outputs, stored};
  for (std::size_t i = 0; i < stored.size(); ++i) {
    linear.weights[i % outputs * inputs + i / outputs] = stored[i];
  }
  return linear;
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
  assembly.append(Aggregate{take_reduction(assembly, aggregation, "sum"), Root::kDropped,
                            assembly.width(), 1 + eps});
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
  const std::size_t outputs = attention.output_width();

  std::optional<Join> residual;
  if (assembly.weights().has(assembly.key("res.weight"))) {
    assembly.mention("residual");
    const Join input = assembly.keep();
    assembly.append(read_projection(assembly, "res", outputs, false));
    residual = assembly.keep();
    assembly.append(input);
  }
  assembly.append(attention_rows(assembly, attention, v2));
  assembly.append(std::move(attention));
  if (residual) assembly.append(Join{Join::kAdd, residual->slot, outputs});
  assembly.append(Affine::adding(assembly.weights().read_or(assembly.key("bias"), outputs, 0)));
}

}  // namespace farhop::model
