#pragma once

#include <string>
#include <vector>

#include "farhop/io/file.hpp"

namespace farhop::partition {

// The text of a schema for these tables, arrays and folders, with each guess marked in a comment.
// Its relative paths start from `folder`, where it is to be saved.
std::string draft_schema(const std::vector<io::Path>& given, const io::Path& folder);

}  // namespace farhop::partition
