#include "partition/draft/draft.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/field.hpp"
#include "partition/draft/names.hpp"
#include "partition/draft/sources.hpp"
#include "partition/draft/tensor_lines.hpp"
#include "partition/schema/schema_file.hpp"

namespace farhop::partition {
namespace {

struct NodeSection {
  std::string type;
  std::string lines;  // with its heading
  TensorLines tensors{true};
  std::optional<std::uint64_t> rows;  // of a whole table, or of an array
  bool has_row_numbers = false;
};

std::string rows_of(const TableProfile& table) {
  return table.is_whole ? counted(table.rows, "row")
                        : "judged by the first " + counted(table.rows, "row");
}

class Draft {
 public:
  explicit Draft(io::Path folder) : folder_{std::move(folder)} {}

  void add_nodes(const TableGuess& guess);
  void add_keys(const TableGuess& guess);
  void add_node_array(const ArrayProfile& array);
  void add_edge_array(const ArrayProfile& array, std::array<std::int64_t, 2> largest);
  void add_graph(const io::Path& path);
  std::string text(const std::vector<io::Path>& left_out) const;

 private:
  std::string quoted(const std::vector<io::Path>& paths) const;
  std::string file_lines(const TableProfile& table) const;
  // Adds the type if it is new.
  NodeSection& section_of(const std::string& type);
  void add_edge_type(const std::string& remark, const std::string& source,
                     const std::string& relation, const std::string& target,
                     const std::string& lines, const std::string& tensors = "");
  std::string type_with_room_for(std::int64_t id) const;

  io::Path folder_;
  std::deque<NodeSection> nodes_;
  std::string edges_;
  std::set<std::string> relations_;
};

std::string Draft::quoted(const std::vector<io::Path>& paths) const {
  std::vector<std::string> all;
  for (const io::Path& path : paths) {
    const bool is_right = path.is_absolute() || std::filesystem::equivalent(folder_, ".");
    all.push_back(toml_string(
        is_right ? path.native()
                 : std::filesystem::proximate(std::filesystem::absolute(path), folder_).native()));
  }
  return all.size() == 1 ? all.front() : fmt::format("[{}]", fmt::join(all, ", "));
}

std::string Draft::file_lines(const TableProfile& table) const {
  const bool has_numbers = std::ranges::count(table.columns, "", &ColumnProfile::name) != 0;
  const std::string header = has_numbers ? fmt::format("header = {}\n", table.has_header) : "";
  return fmt::format("file = {}  # {}\n{}", quoted(table.paths), rows_of(table), header);
}

NodeSection& Draft::section_of(const std::string& type) {
  const auto found = std::ranges::find(nodes_, type, &NodeSection::type);
  if (found != nodes_.end()) return *found;
  return nodes_.emplace_back(NodeSection{
      type,
      fmt::format("[nodes.{}]  # guess: no table has these, so they are the ids that keys name\n",
                  type)});
}

void Draft::add_nodes(const TableGuess& guess) {
  const TableProfile& table = *guess.table;
  NodeSection& section = section_of(guess.type);
  section.lines = fmt::format("[nodes.{}]\n{}", guess.type, file_lines(table));
  section.lines +=
      guess.id != nullptr
          ? fmt::format("id = {}  # guess: its values are distinct\n", column_in_toml(*guess.id))
          : "id = \"none\"  # guess: no column holds ids, so row i is node i\n";
  if (table.is_whole) section.rows = table.rows;
  section.tensors.add_table(guess);
}

void Draft::add_edge_type(const std::string& remark, const std::string& source,
                          const std::string& relation, const std::string& target,
                          const std::string& lines, const std::string& tensors) {
  section_of(source);
  section_of(target);
  // A relation alone then names its edge type.
  const std::string name =
      unused_name(relations_.contains(relation) ? source + "_" + relation : relation, relations_);
  edges_ += fmt::format(
      "\n[[edges]]  # guess: {}\ntype = [\"{}\", \"{}\", \"{}\"]\n{}reverse = \"{}\"\n{}", remark,
      source, name, target, lines, unused_name("rev_" + name, relations_), tensors);
}

void Draft::add_keys(const TableGuess& guess) {
  const TableProfile& table = *guess.table;
  const auto end_line = [](std::string_view end, const KeyGuess& key) {
    return fmt::format("{} = {}  # guess: ids of {}, {}\n", end, column_in_toml(*key.column),
                       key.type, key.reason);
  };
  const std::string skip = "skip_unknown = true  # some keys match no node, or are empty\n";
  if (guess.role == TableGuess::kMoreColumns) {
    const KeyGuess& key = guess.keys.front();
    section_of(key.type).tensors.add_table(
        guess,
        fmt::format("file = {}, id = {}, ", quoted(table.paths), column_in_toml(*key.column)));
  } else if (guess.role == TableGuess::kEdges) {
    const KeyGuess& source = guess.keys[0];
    const KeyGuess& target = guess.keys[1];
    const bool skips = source.has_unknown || target.has_unknown ||
                       source.column->missing + target.column->missing != 0;
    TensorLines tensors{false};
    tensors.add_table(guess);
    add_edge_type("each row links two nodes", source.type, table.name, target.type,
                  file_lines(table) + end_line("source", source) + end_line("target", target) +
                      (skips ? skip : ""),
                  tensors.text());
  } else {
    const std::string own =
        guess.id != nullptr ? fmt::format("source = {}\n", column_in_toml(*guess.id)) : "";
    for (const KeyGuess& key : guess.keys) {
      const std::string stem = snake_case(key_stem(key.column->name));
      add_edge_type(
          "a foreign key", guess.type, stem == key.type ? "has_" + stem : stem, key.type,
          file_lines(table) + own + end_line("target", key) + (key.has_unknown ? skip : ""));
    }
  }
}

void Draft::add_node_array(const ArrayProfile& array) {
  const std::vector<std::uint64_t>& shape = array.layout.shape;
  const std::string name = snake_case(array.name);
  const std::string remark = fmt::format("guess: row i of {} is node i", io::shape_text(shape));
  const bool are_labels = name == "y" || has_word(name, {"label"});
  const bool are_features = !are_labels && shape.size() > 1 && array.layout.dtype != DType::kBool;
  const bool is_plain = name == "x" || name.starts_with("feat") || name.starts_with("node_feat");
  auto owner = std::ranges::find_if(nodes_, [&](const NodeSection& section) {
    return section.rows == shape[0] &&
           (!are_features || is_plain || name.starts_with(section.type));
  });
  if (owner != nodes_.end()) {
    return owner->tensors.add_array(are_features ? "x"
                                    : are_labels ? "y"
                                                 : name,
                                    quoted({array.path}), remark);
  }
  if (!are_features || std::ranges::count(nodes_, name, &NodeSection::type) != 0) {
    edges_ += fmt::format("\n# Left out: {}, of shape {}, which fits no type's nodes.\n",
                          quoted({array.path}), io::shape_text(shape));
    return;
  }
  std::set<std::string> taken;
  for (const NodeSection& section : nodes_) taken.insert(section.type);
  NodeSection& section = section_of(unused_name(is_plain ? "node" : name, taken));
  section.lines = fmt::format("[nodes.{}]\n", section.type);
  section.rows = shape[0];
  section.has_row_numbers = true;
  section.tensors.add_array("x", quoted({array.path}), remark);
}

// The smallest.
std::string Draft::type_with_room_for(std::int64_t id) const {
  const NodeSection* best = nullptr;
  for (const NodeSection& section : nodes_) {
    if (!section.has_row_numbers || std::cmp_less_equal(section.rows.value_or(0), id)) continue;
    if (best == nullptr || section.rows < best->rows) best = &section;
  }
  return best != nullptr ? best->type : "node";
}

void Draft::add_edge_array(const ArrayProfile& array, std::array<std::int64_t, 2> largest) {
  const std::string& name = array.name;
  const std::string lines = fmt::format("file = {}\nedges_in = \"{}\"\n", quoted({array.path}),
                                        array.layout.shape[0] == 2 ? "columns" : "rows");
  const std::size_t first = name.find("__");
  const std::size_t last = name.rfind("__");
  if (first != std::string::npos && last > first + 2) {
    return add_edge_type("its types, by the file's name", snake_case(name.substr(0, first)),
                         snake_case(name.substr(first, last - first)),
                         snake_case(name.substr(last)), lines);
  }
  add_edge_type("its types, only by its largest ids", type_with_room_for(largest[0]),
                snake_case(name), type_with_room_for(largest[1]), lines);
}

void Draft::add_graph(const io::Path& path) {
  add_edge_type("edges among nodes of one type", "node", snake_case(name_of_file(path)), "node",
                fmt::format("file = {}\n", quoted({path})));
}

std::string Draft::text(const std::vector<io::Path>& left_out) const {
  if (nodes_.empty())
    reject("these files hold no table of nodes or edges. Name CSV files or arrays.");
  std::string text =
      "# A draft by farhop schema. Check each guess, then pass this file to farhop partition "
      "--schema.\n";
  for (const io::Path& path : left_out)
    text += fmt::format("# Left out: {}.\n", io::shown(path.filename().native()));
  for (const NodeSection& section : nodes_) text += "\n" + section.lines + section.tensors.text();
  return text + edges_;
}

}  // namespace

std::string draft_schema(const std::vector<io::Path>& given, const io::Path& folder) {
  DraftSources sources = profile_sources(given);
  const std::vector<TableGuess> guesses = guess_keys(sources.tables);
  Draft draft{folder};
  for (const TableGuess& guess : guesses) {
    if (guess.role == TableGuess::kNodes) draft.add_nodes(guess);
  }
  // Features make the types to which lists, such as labels, then belong.
  std::ranges::stable_sort(sources.arrays, std::greater{},
                           [](const ArrayProfile& array) { return array.layout.shape.size(); });
  for (const ArrayProfile& array : sources.arrays) {
    if (!array.largest_ends) draft.add_node_array(array);
  }
  for (const TableGuess& guess : guesses) draft.add_keys(guess);
  for (const ArrayProfile& array : sources.arrays) {
    if (array.largest_ends) draft.add_edge_array(array, *array.largest_ends);
  }
  for (const io::Path& path : sources.graphs) draft.add_graph(path);
  return draft.text(sources.left_out);
}

}  // namespace farhop::partition
