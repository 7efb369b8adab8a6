#pragma once

#include "farhop/io/file.hpp"

namespace farhop::output {

// Refuses a result that is plainly not whole, which is all that can be known of one that has no
// checksums. A folder must have that many batches, and a file that many rows.
void check_result_shape(const io::Path& out, std::uint64_t batches, std::uint64_t rows);

}  // namespace farhop::output
