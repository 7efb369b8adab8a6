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
  const auto count_new = [&](TypeIndex type, const std::string& name) {
    return std::ranges::count_if(choice.new_tensors, [&](const store::NewTensor& made) {
      return made.type == type && made.name == name;
    });
  };
  for (const auto& [name, width, type] : choice.new_tensors) {
    shards.check_new_name(type, name, choice.overwrite);
    if (count_new(type, name) > 1) {
      reject("{} names {} twice.", flag_or_member("--new-tensor", "new_tensors"), name);
    }
    if (width == 0 || width > store::NewTensor::kWidest) {
      reject("the new tensor {} has a width of {}. Give 1 to {}.", name, width,
             with_commas(store::NewTensor::kWidest));
    }
  }
  std::erase_if(contents.tensors, [&](const shard::TensorInfo& tensor) {
    return std::ranges::count(wanted, tensor.name) == 0 ||
           (tensor.domain == shard::Domain::kNodes && count_new(tensor.type, tensor.name) != 0);
  });
  return contents;
}

store::NewTensor new_tensor(const shard::Types& types, const std::string& label,
                            std::uint64_t width, const std::string& node_type) {
  const std::size_t dot = types.is_typed ? label.find('.') : std::string::npos;
  if (dot != std::string::npos) {
    return {label.substr(dot + 1), width, types.node_type_called(label.substr(0, dot))};
  }
  if (node_type.empty() && types.node_types.size() > 1) {
    reject("the new tensor {0} needs a node type. Name it as in {1}.{0}.", label,
           types.node_types.front().name);
  }
  return {label, width, types.node_type_called(node_type)};
}

std::vector<const store::Tensor*> loaded_tensors(const store::Store& store,
                                                 const std::string& name) {
  if (std::vector found = store.tensors_called(name); !found.empty()) return found;
  reject("the store has no tensor '{}'. It has {}.", name, names_of(store.tensors()));
}

}  // namespace farhop::engine
