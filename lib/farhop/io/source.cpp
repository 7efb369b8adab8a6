#include "farhop/io/source.hpp"

#include <boost/algorithm/string/case_conv.hpp>

#include <algorithm>
#include <cstring>

#include "farhop/core/fail.hpp"

namespace farhop::io {
namespace {

void add_files(const Path& folder, std::vector<Path>& files) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator{folder, error}) {
    const std::string name = entry.path().filename();
    if (name == "_delta_log" || name == ".hoodie") {
      reject(
          "{} is a table of {}, whose files also hold the rows that were changed or deleted.\n"
          "Save its current rows as plain Parquet, as with Spark's write.parquet.",
          folder, name == ".hoodie" ? "Hudi" : "Delta Lake");
    }
    if (name.starts_with('.') || name.starts_with('_')) continue;
    std::error_code ignored;
    if (name.find('=') != std::string::npos && entry.is_directory(ignored)) {
      add_files(entry.path(), files);
    } else {
      files.push_back(entry.path());
    }
  }
  if (error) reject("cannot read {}: {}. Check the path.", folder, error.message());
}

}  // namespace

Selection split_selection(const Path& given) {
  const std::string& text = given.native();
  std::error_code ignored;
  if (std::filesystem::exists(given, ignored)) return {given};
  for (auto colon = text.find(':'); colon != std::string::npos; colon = text.find(':', colon + 1)) {
    if (std::filesystem::exists(text.substr(0, colon), ignored)) {
      return {text.substr(0, colon), text.substr(colon + 1)};
    }
  }
  return {given};
}

std::vector<Path> files_at(const Path& path) {
  if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) return {path};
  std::vector<Path> files;
  add_files(path, files);
  if (files.empty()) reject("the folder {} holds no files. Name a file.", path);
  std::ranges::sort(
      files, [](const Path& a, const Path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return files;
}

std::vector<Selection> select_files(const Path& given, std::vector<Path> more) {
  more.insert(more.begin(), given);
  std::vector<Selection> files;
  for (const Path& name : more) {
    const Selection named = split_selection(name);
    for (const Path& file : files_at(named.path)) {
      files.push_back({file, named.part, file == named.path ? Path{} : named.path});
    }
  }
  return files;
}

std::string ending_of(const Path& path) {
  const Path name = boost::to_lower_copy(path.filename().string());
  return name.extension() == ".gz" ? name.stem().extension() : name.extension();
}

}  // namespace farhop::io
