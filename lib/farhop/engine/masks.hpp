// Seeds that are chosen by a value for each node of the graph, in the order of the input. As in
// PyG, their input_id is their place in the mask.
#pragma once

#include <string>
#include <vector>

#include "farhop/engine/seed_options.hpp"
#include "farhop/store/store.hpp"

namespace farhop::engine {

// Refuses a mask of another length than the type has nodes.
SeedList seeds_in_mask(const store::Store& store, TypeIndex type, const std::vector<bool>& mask);
// Refuses a tensor that holds anything but a 0 or 1 for each node.
SeedList seeds_in_stored_mask(const store::Store& store, TypeIndex type, const std::string& name);

}  // namespace farhop::engine
