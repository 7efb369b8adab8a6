#include "farhop/model/weights.hpp"

#include <fmt/ranges.h>

#include <array>
#include <utility>

#include "farhop/core/fail.hpp"

namespace farhop::model {

Module Weights::kind_of(const std::string& module) const {
  // In this order, since GATv2 also has SAGE's keys, and GAT has GCN's.
  constexpr auto kSigns = std::to_array<std::pair<const char*, Module>>({
      {".att", Module::kGatV2},
      {".att_src", Module::kGat},
      {".lin_l.weight", Module::kSage},
      {".eps", Module::kGin},
      {".lin.weight", Module::kGcn},
      {".running_mean", Module::kBatchNorm},
      {".module.running_mean", Module::kBatchNorm},
  });
  for (const auto& [sign, kind] : kSigns) {
    if (has(module + sign)) return kind;
  }
  if (!has(module + ".weight")) return Module::kNone;
  return shape(module + ".weight").size() == 1 ? Module::kVector : Module::kLinear;
}

const Shape& Weights::shape(const std::string& key) const {
  if (!has(key)) {
    reject("{}: the key '{}' is missing.\nSave the model's whole state dict.", file_.path(), key);
  }
  return file_.tensors().at(key).shape;
}

const Shape& Weights::shape(const std::string& key, std::size_t dimensions) const {
  const Shape& found = shape(key);
  if (found.size() != dimensions || file_.tensors().at(key).bytes == 0) {
    reject("{}: '{}' has the shape [{}], but must have {} dimensions and not be empty.",
           file_.path(), key, fmt::join(found, ", "), dimensions);
  }
  return found;
}

std::vector<float> Weights::read(const std::string& key, const Shape& expected) {
  if (shape(key) != expected) {
    reject(
        "{}: '{}' has the shape [{}], but the rest of the model needs [{}].\nIf the layers run in "
        "another order, list it with --layers, or save the model with farhop.export_model.",
        file_.path(), key, fmt::join(shape(key), ", "), fmt::join(expected, ", "));
  }
  const io::Safetensors::Tensor& tensor = file_.tensors().at(key);
  if (!is_float(tensor.dtype)) {
    reject("{}: '{}' holds {}, not floats.\nSave the model without quantising it.", file_.path(),
           key, name_of(tensor.dtype));
  }
  used_.insert(key);
  return file_.read_floats(tensor);
}

std::vector<float> Weights::read_or(const std::string& key, std::size_t size, float absent) {
  return has(key) ? read(key, {size}) : std::vector<float>(size, absent);
}

std::vector<std::string> Weights::unused() const {
  std::vector<std::string> keys;
  for (const auto& [key, tensor] : file_.tensors()) {
    if (!used_.contains(key) && !key.starts_with(kExportPrefix)) keys.push_back(key);
  }
  return keys;
}

}  // namespace farhop::model
