#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "farhop/model/stage.hpp"

namespace farhop::model {

// How far from the seeds each part of a plan is needed, in hops. The rest isn't needed at all.
struct Reach {
  std::vector<std::optional<std::size_t>> stages;  // its targets are the nodes within that many
  std::map<TypeIndex, std::size_t> features;       // by node type
  std::map<TypeIndex, std::size_t> edges;          // by edge type: it is drawn in that many hops
};

// The plan has an output for each of the types.
Reach reach_of(const Plan& plan, std::span<const TypeIndex> seed_types);

}  // namespace farhop::model
