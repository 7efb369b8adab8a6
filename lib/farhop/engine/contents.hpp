// From the tensors that a user names to what a store loads.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "farhop/store/store.hpp"

namespace farhop::engine {

struct TensorChoice {
  std::optional<std::vector<std::string>> names;  // of stored tensors; none: all
  std::vector<store::NewTensor> new_tensors;
  bool overwrite = false;  // whether a new tensor may take the place of a saved one
};

// Refuses a name that isn't stored, and a new tensor whose name is taken.
store::Contents contents_for(const store::Shards& shards, const TensorChoice& choice);

// In every type that has it. Refuses a name that the store has not loaded.
std::vector<const store::Tensor*> loaded_tensors(const store::Store& store,
                                                 const std::string& name);

// From a tensor's label: NAME, which is of `node_type`, or TYPE.NAME.
store::NewTensor new_tensor(const shard::Types& types, const std::string& label,
                            std::uint64_t width, const std::string& node_type = "");

// Each name once.
template <class Named>
std::vector<std::string> names_of(const std::vector<Named>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Named& item : items) {
    if (std::ranges::count(names, item.name) == 0) names.push_back(item.name);
  }
  return names;
}

}  // namespace farhop::engine
