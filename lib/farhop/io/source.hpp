// From what the user typed for an input to the files that it means.
#pragma once

#include <string>
#include <vector>

#include "farhop/io/file.hpp"

namespace farhop::io {

// FILE:PART names an array of an archive, or columns of a table.
struct Selection {
  Path path;
  std::string part;
  Path folder;  // that the file was found in, for InputStream
};

// A name that exists is taken whole, with any colons in it.
Selection split_selection(const Path& given);
// A file itself, or a folder's files with part-2 before part-10. Leaves out those that start with
// a dot or an underscore, such as Spark's _SUCCESS, and enters folders named KEY=VALUE. Refuses
// a folder whose files only a log can tell apart from stale ones.
std::vector<Path> files_at(const Path& path);
// Both steps, for each name.
std::vector<Selection> select_files(const Path& given, std::vector<Path> more = {});
// The file's ending in lower case, before any .gz: ".mtx".
std::string ending_of(const Path& path);

}  // namespace farhop::io
