// From the files and folders that the user named to tables and arrays.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "farhop/io/npy.hpp"
#include "partition/draft/profile.hpp"

namespace farhop::partition {

struct ArrayProfile {
  std::string name;  // as given, without the ending
  io::Path path;
  io::NpyLayout layout;
  // The largest source and target, if it is shaped as edges are.
  std::optional<std::array<std::int64_t, 2>> largest_ends;
};

struct DraftSources {
  std::vector<TableProfile> tables;
  std::vector<ArrayProfile> arrays;
  std::vector<io::Path> graphs;    // in formats that hold only edges, such as Matrix Market
  std::vector<io::Path> left_out;  // of a folder, such as its README
};

// Without its folder and endings.
std::string name_of_file(const io::Path& path);

// Files with one header, whose names differ only in digits, are one table. So is a folder of parts.
DraftSources profile_sources(const std::vector<io::Path>& given);

}  // namespace farhop::partition
