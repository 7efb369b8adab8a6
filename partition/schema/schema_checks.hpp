#pragma once

#include "partition/schema/schema.hpp"

namespace farhop::partition {

// The types that the shards will have, without counts. Reads no file, and refuses a schema that
// contradicts itself or has a name that can't be stored.
shard::Types checked_types(const Schema& schema);

}  // namespace farhop::partition
