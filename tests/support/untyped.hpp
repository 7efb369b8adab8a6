// The paths of an untyped set's arrays.
#pragma once

#include <string>

#include "farhop/shard/types.hpp"

namespace farhop::test {

inline const shard::Type kNodes{shard::Domain::kNodes, std::string{shard::kDefaultType}};
inline const shard::Type kEdges{shard::Domain::kEdges, std::string{shard::kDefaultType}};

}  // namespace farhop::test
