#include "farhop/engine/contents.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/core/text.hpp"

namespace farhop::engine {

store::Contents contents_for(const store::Shards& shards, const TensorChoice& choice) {
  store::Contents contents{.tensors = shards.tensors(), .new_tensors = choice.new_tensors};
  const std::vector<std::string> stored = names_of(contents.tensors);
  const std::vector<std::string>& wanted = choice.names ? *choice.names : stored;
  for (const std::string& name : wanted) {
    if (std::ranges::count(stored, name) != 0) continue;
    reject("{} has no tensor '{}'. It has {}.", shards.folder(), name, stored);
  }
  const std::vector<std::string> made = names_of(choice.new_tensors);
  for (const auto& [name, width] : choice.new_tensors) {
    shards.check_new_name(name, choice.overwrite);
    if (std::ranges::count(made, name) > 1) {
      reject("{} names {} twice.", flag_or_member("--new-tensor", "new_tensors"), name);
    }
    if (width == 0 || width > store::NewTensor::kWidest) {
      reject("the new tensor {} has a width of {}. Give 1 to {}.", name, width,
             with_commas(store::NewTensor::kWidest));
    }
  }
  std::erase_if(contents.tensors, [&](const shard::TensorInfo& tensor) {
    return std::ranges::count(wanted, tensor.name) == 0 ||
           std::ranges::count(made, tensor.name) != 0;
  });
  return contents;
}

const store::Tensor& loaded_tensor(const store::Store& store, const std::string& name) {
  if (const store::Tensor* tensor = store.find(name)) return *tensor;
  reject("the store has no tensor '{}'. It has {}.", name, names_of(store.tensors()));
}

}  // namespace farhop::engine
