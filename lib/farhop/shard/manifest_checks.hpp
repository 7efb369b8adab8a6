#pragma once

#include "farhop/shard/manifest.hpp"

namespace farhop::shard {

// Sizes and types become addresses, so they must agree before any array is read. Refuses a manifest
// in which they don't as a damaged `source`.
void check_manifest(const Manifest& manifest, const io::Path& source);

}  // namespace farhop::shard
