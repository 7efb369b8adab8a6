#include "farhop/model/state_dict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"

namespace farhop::model {
namespace {

using Shape = std::vector<std::uint64_t>;

// A stock model, and the names of a layer's tensors after "convs.N.".
struct Family {
  std::string_view name;
  std::string_view aggregator;
  Reduction reduction;
  std::string_view weight;
  std::string_view bias;         // optional in the file
  std::string_view root_weight;  // optional in the file, and empty if the family has none
};

constexpr std::array kFamilies{
    Family{"GraphSAGE", "mean", Reduction::kMean, "lin_l.weight", "lin_l.bias", "lin_r.weight"},
    Family{"GCN", "symmetric normalisation", Reduction::kNormalized, "lin.weight", "bias", ""},
};

constexpr std::string_view kLayerPrefix = "convs.";
constexpr std::string_view kWhatIsRead =
    "farhop reads the state dict of torch_geometric.nn.GraphSAGE or GCN, without norm or jk.";

std::string key_of(std::size_t layer, std::string_view name) {
  return fmt::format("{}{}.{}", kLayerPrefix, layer, name);
}

// The N of "convs.N.name", if the family has that name.
std::optional<std::size_t> layer_of(std::string_view key, const Family& family) {
  if (!key.starts_with(kLayerPrefix)) return std::nullopt;
  key.remove_prefix(kLayerPrefix.size());
  const std::size_t dot = key.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const std::string_view name = key.substr(dot + 1);
  const auto layer = parse_integer_id(key.substr(0, dot));
  if (!layer || *layer < 0 || name.empty()) return std::nullopt;
  if (name != family.weight && name != family.bias && name != family.root_weight) return {};
  return *layer;
}

// The family that explains the most keys, so that an error names the odd ones.
const Family& closest_family(const io::Safetensors& file) {
  return *std::ranges::max_element(kFamilies, {}, [&](const Family& family) {
    return std::ranges::count_if(file.tensors(), [&](const auto& entry) {
      return layer_of(entry.first, family).has_value();
    });
  });
}

std::size_t count_layers(const io::Safetensors& file, const Family& family) {
  if (file.tensors().empty()) reject("{} holds no tensors.\n{}", file.path(), kWhatIsRead);
  std::size_t layers = 0;
  std::vector<std::string_view> unknown;
  for (const auto& [key, tensor] : file.tensors()) {
    if (const auto layer = layer_of(key, family)) {
      layers = std::max(layers, *layer + 1);
    } else {
      unknown.push_back(key);
    }
  }
  if (unknown.empty()) return layers;
  const std::size_t others = unknown.size() - 1;
  reject("{}: the key '{}' is not understood{}.\n{}", file.path(), unknown.front(),
         others == 0 ? "" : ", along with " + counted(others, "other"), kWhatIsRead);
}

// Empty if the file has no such key.
std::vector<float> read_tensor(const io::Safetensors& file, const std::string& key,
                               const Shape& shape) {
  const auto found = file.tensors().find(key);
  if (found == file.tensors().end()) return {};
  const io::Safetensors::Tensor& tensor = found->second;
  if (tensor.shape != shape) {
    reject("{}: '{}' has the shape [{}], but the rest of the model needs [{}].\n{}", file.path(),
           key, fmt::join(tensor.shape, ", "), fmt::join(shape, ", "), kWhatIsRead);
  }
  if (!is_float(tensor.dtype)) {
    reject("{}: '{}' holds {}, not floats.\nSave the model without quantising it.", file.path(),
           key, name_of(tensor.dtype));
  }
  return file.read_floats(tensor);
}

const Shape& matrix_shape(const io::Safetensors& file, const std::string& key) {
  const auto found = file.tensors().find(key);
  if (found == file.tensors().end()) {
    reject("{}: the key '{}' is missing.\nSave the model's whole state dict.", file.path(), key);
  }
  const Shape& shape = found->second.shape;
  if (shape.size() != 2 || found->second.bytes == 0) {
    reject("{}: '{}' has the shape [{}], but must be a matrix that is not empty.\n{}", file.path(),
           key, fmt::join(shape, ", "), kWhatIsRead);
  }
  return shape;
}

// Appends a layer's operations and returns its output width.
std::size_t read_layer(const io::Safetensors& file, const Family& family, std::size_t layer,
                       std::size_t inputs, std::vector<Operation>& operations) {
  const std::size_t outputs = matrix_shape(file, key_of(layer, family.weight))[0];
  const auto weight = read_tensor(file, key_of(layer, family.weight), {outputs, inputs});
  const auto root = read_tensor(file, key_of(layer, family.root_weight), {outputs, inputs});

  // The two matrices go side by side, for one product with [reduced | row].
  Linear linear{.inputs = root.empty() ? inputs : 2 * inputs,
                .outputs = outputs,
                .bias = read_tensor(file, key_of(layer, family.bias), {outputs})};
  linear.bias.resize(outputs);
  linear.weights.resize(outputs * linear.inputs);
  for (std::size_t row = 0; row < outputs; ++row) {
    float* out = &linear.weights[row * linear.inputs];
    std::copy_n(&weight[row * inputs], inputs, out);
    if (!root.empty()) std::copy_n(&root[row * inputs], inputs, out + inputs);
  }
  operations.emplace_back(
      Aggregate{family.reduction, root.empty() ? Root::kDropped : Root::kAppended, inputs});
  operations.emplace_back(std::move(linear));
  return outputs;
}

}  // namespace

Architecture read_state_dict(const io::Safetensors& file) {
  const Family& family = closest_family(file);
  const std::size_t layers = count_layers(file, family);

  Architecture model{.input_width = matrix_shape(file, key_of(0, family.weight))[1]};
  std::vector<std::size_t> widths{model.input_width};
  for (std::size_t layer = 0; layer < layers; ++layer) {
    if (layer > 0) model.operations.emplace_back(Relu{});
    widths.push_back(read_layer(file, family, layer, widths.back(), model.operations));
  }
  model.description = fmt::format("{}, {}, {}{}", family.name, fmt::join(widths, " → "),
                                  family.aggregator, layers > 1 ? ", ReLU" : "");
  return model;
}

}  // namespace farhop::model
