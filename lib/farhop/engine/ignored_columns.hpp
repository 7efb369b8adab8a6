#pragma once

#include "farhop/engine/seed_options.hpp"
#include "farhop/io/text_table.hpp"

namespace farhop::engine {

// Warns of those columns of a seed file that aren't read, and whose names say that they should be.
void doubt_ignored_columns(const SeedOptions& options, const io::Path& table,
                           const io::Fields& names);

}  // namespace farhop::engine
