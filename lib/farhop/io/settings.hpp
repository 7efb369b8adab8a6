// Files of `option = value` lines.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "farhop/io/file.hpp"

namespace farhop::io {

struct Setting {
  std::uint64_t line;
  std::string name;  // in lower case, with - for _
  std::string value;
};

// A line may also be typed as on the command line, with dashes and quotes, or with a colon.
std::vector<Setting> read_settings(const Path& path);

}  // namespace farhop::io
