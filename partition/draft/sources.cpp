#include "partition/draft/sources.hpp"

#include <algorithm>
#include <cctype>

#include "farhop/io/arrays.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/source.hpp"
#include "partition/draft/names.hpp"
#include "partition/input/edge_array.hpp"
#include "partition/input/edge_input.hpp"

namespace farhop::partition {
namespace {

namespace fs = std::filesystem;

struct Group {
  std::string name;
  io::Fields header;
  std::vector<io::Path> paths;
};

std::string without_digits(std::string name) {
  std::erase_if(name, [](unsigned char c) { return std::isdigit(c) != 0; });
  return snake_case(name);
}

bool is_document(const io::Path& path) {
  const std::string ending = io::ending_of(path);
  return ending == ".md" || ending == ".toml" || ending == ".json" || ending == ".py" ||
         ending == ".pdf" || has_word(name_of_file(path), {"readme", "license", "licence"});
}

// As Spark, Dask and pyarrow write them.
bool holds_parts(const io::Path& folder) {
  return std::ranges::all_of(io::files_at(folder), [&](const io::Path& file) {
    const std::string name = without_digits(name_of_file(file));
    const bool is_below = !fs::equivalent(file.parent_path(), folder);
    return !fs::is_directory(file) &&
           (is_below || name == "part" || name.starts_with("part_") || name == "unnamed");
  });
}

class Gatherer {
 public:
  void add(const io::Path& given);
  DraftSources finish() &&;

 private:
  void add_file(const io::Path& path, const std::string& part);
  void add_array(const io::Path& path, const std::string& key);

  DraftSources sources_;
  std::vector<Group> groups_;
};

void Gatherer::add(const io::Path& given) {
  const io::Selection selection = io::split_selection(given);
  if (!fs::is_directory(given)) return add_file(selection.path, selection.part);
  if (holds_parts(given)) return groups_.push_back({name_of_file(given), {}, {given}});
  for (const io::Path& entry : io::files_at(given)) {
    const bool is_folder = fs::is_directory(entry);
    if (is_folder ? fs::is_empty(entry) || !holds_parts(entry) : !fs::is_regular_file(entry)) {
      sources_.left_out.push_back(entry);
    } else {
      add(entry);
    }
  }
}

void Gatherer::add_file(const io::Path& path, const std::string& part) {
  io::InputStream input{path};
  if (is_document(path)) return sources_.left_out.push_back(path);
  if (!fs::is_regular_file(path))
    reject("{} is a pipe, which a schema cannot name. Give a file.", path);
  if (!io::is_utf8(path.native()))
    reject("the name {} is not UTF-8. Rename it.", io::shown(path.native()));
  if (is_matrix_market(input) || io::ending_of(path) == ".mtx" ||
      text_format_of(path, TextFormat::kAuto) != TextFormat::kTable ||
      (part.empty() && SparseMatrix::open(input, {.scratch = fs::temp_directory_path()}))) {
    return sources_.graphs.push_back(path);
  }
  if (io::is_npz(input) && part.empty()) {
    for (const std::string& key : io::npz_keys(path)) add_array(path, key);
    return;
  }
  if (io::holds_arrays(input)) return add_array(path, part);
  if (!part.empty())
    reject("{} is a table, so leave out :{}. The draft has all its columns.", path, part);
  const std::string name = name_of_file(path);
  const io::Fields header = header_of(path);
  const auto same = std::ranges::find_if(groups_, [&](const Group& group) {
    return !header.empty() && group.header == header &&
           without_digits(group.name) == without_digits(name);
  });
  if (same == groups_.end()) return groups_.push_back({name, header, {path}});
  if (std::ranges::count(same->paths, path) != 0) return;
  same->name = without_digits(name);
  same->paths.push_back(path);
}

void Gatherer::add_array(const io::Path& path, const std::string& key) {
  io::InputStream input{path};
  const io::NpyFile file =
      io::open_array(input, {.key = key, .scratch = fs::temp_directory_path()});
  ArrayProfile array{key.empty() ? name_of_file(path) : key,
                     key.empty() ? path.native() : path.native() + ":" + key, file.layout()};
  const std::vector<std::uint64_t>& shape = array.layout.shape;
  if (!is_float(array.layout.dtype) && array.layout.dtype != DType::kBool && shape.size() == 2 &&
      (shape[0] == 2 || shape[1] == 2)) {
    std::array<std::int64_t, 2> largest{};
    const EdgeAxis axis = shape[0] == 2 ? EdgeAxis::kColumns : EdgeAxis::kRows;
    for_each_id_pair(file, axis, 1, [&](std::int64_t source, std::int64_t target) {
      largest = {std::max(largest[0], source), std::max(largest[1], target)};
    });
    array.largest_ends = largest;
  }
  sources_.arrays.push_back(std::move(array));
}

DraftSources Gatherer::finish() && {
  for (const Group& group : groups_) {
    TableProfile table = profile_table(group.name, group.paths);
    if (table.columns.empty()) {
      sources_.left_out.push_back(group.paths.front());
    } else {
      sources_.tables.push_back(std::move(table));
    }
  }
  return std::move(sources_);
}

}  // namespace

std::string name_of_file(const io::Path& path) {
  const std::string name = fs::absolute(path / "").lexically_normal().parent_path().filename();
  return name.substr(0, name.find('.', 1));
}

DraftSources profile_sources(const std::vector<io::Path>& given) {
  Gatherer gatherer;
  for (const io::Path& path : given) gatherer.add(path);
  return std::move(gatherer).finish();
}

}  // namespace farhop::partition
