#include "partition/input/ogb_typed.hpp"

#include <algorithm>

#include "farhop/io/arrays.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/source.hpp"
#include "farhop/io/text_table.hpp"
#include "partition/input/ogb.hpp"

namespace farhop::partition {
namespace {

using shard::Domain;

// OGB joins the three names of an edge type with this, in folders' names and arrays' keys.
constexpr std::string_view kJoint = "___";

std::string ogb_name(const EdgeSchema& type) {
  return fmt::format("{1}{0}{2}{0}{3}", kJoint, type.source_type, type.relation, type.target_type);
}

Files plain_table(const io::Path& path) { return {{path}, false, ','}; }

Files table_or_array(const io::Path& path) {
  return io::ending_of(path) == ".csv" ? plain_table(path) : Files{{path}};
}

// The table of that name, gzipped or not, or else the .npz file.
std::optional<io::Path> find_item(const io::Path& folder, std::string_view item) {
  for (const char* ending : {".csv.gz", ".csv", ".npz"}) {
    io::Path path = folder / fmt::format("{}{}", item, ending);
    if (std::error_code ignored; std::filesystem::exists(path, ignored)) return path;
  }
  return std::nullopt;
}

io::Path require_item(const io::Path& folder, std::string_view item, std::string_view ending) {
  if (const auto path = find_item(folder, item)) return *path;
  reject("{} lacks {}{}. Unpack the dataset's archive again.", folder, item, ending);
}

// The entries of a folder that may be absent or empty.
std::vector<io::Path> entries_of(const io::Path& folder) {
  std::error_code ignored;
  const bool has_any =
      std::filesystem::is_directory(folder, ignored) && !std::filesystem::is_empty(folder, ignored);
  return has_any ? io::files_at(folder) : std::vector<io::Path>{};
}

class OgbReader {
 public:
  OgbReader(const Options& options, const Messages& say)
      : folder_{options.edges.path}, raw_{folder_ / "raw"}, scratch_{options.scratch}, say_{say} {}

  Schema read_tables(const io::Path& counts) && {
    read_counts(counts);
    read_triplets(require_item(raw_, "triplet-type-list", ".csv.gz"));
    for (const io::Path& entry : io::files_at(raw_)) {
      const std::string item = ogb_item(entry);
      if (item == "relations" || item == "node-feat" || item == "node-label") {
        for (const io::Path& type : entries_of(entry)) add_folder(type);
      } else if (item != "num-node-dict" && item != "triplet-type-list" &&
                 item != "nodetype-has-label") {
        leave_out(entry);
      }
    }
    return std::move(*this).finish();
  }

  Schema read_archives(const io::Path& counts) && {
    for (const std::string& name : io::npz_keys(counts)) {
      add_nodes(counts, name, read_ogb_count(counts, name, scratch_));
    }
    const io::Path edges = require_item(raw_, "edge_index_dict", ".npz");
    for (const std::string& name : io::npz_keys(edges)) {
      const std::size_t first = name.find(kJoint);
      const std::size_t last = name.rfind(kJoint);
      if (last < first + kJoint.size() || first == std::string::npos) {
        reject("{} has the array {}, which names no edge type. Name it SOURCE___RELATION___TARGET.",
               edges, io::shown(name));
      }
      const std::size_t middle = first + kJoint.size();
      EdgeSchema& type =
          add_edges(edges, {name.substr(0, first), name.substr(middle, last - middle),
                            name.substr(last + kJoint.size())});
      type.files = {{fmt::format("{}:{}", edges, name)}};
      type.edges_in = EdgeAxis::kColumns;
    }
    for (const io::Path& file : io::files_at(raw_)) add_archive(file);
    return std::move(*this).finish();
  }

 private:
  void add_nodes(const Place& place, const std::string& name, std::uint64_t count) {
    shard::check_type_name(name);
    schema_.nodes.push_back({.place = place, .name = name, .count = count});
  }

  EdgeSchema& add_edges(const Place& place, const io::Fields& names) {
    for (const std::string& name : names) shard::check_type_name(name);
    return schema_.edges.emplace_back(EdgeSchema{place, names[0], names[1], names[2]});
  }

  void read_counts(const io::Path& path) {
    io::InputStream input{path};
    io::TextTable table{input, {has_known_names, true, ','}};
    if (table.preview().size() != 1) {
      reject("{} should have one row of counts: farhop takes one graph, not a collection of them.",
             path);
    }
    io::TableRow row;
    table.next(row);
    for (std::size_t column = 0; column < table.width(); ++column) {
      const auto count = parse_exactly<std::uint64_t>(row.fields[column]);
      if (!count) table.reject_line(row.line, io::shown(row.fields[column]) + " is no count.");
      add_nodes(path, table.header().fields[column], *count);
    }
  }

  void read_triplets(const io::Path& path) {
    io::InputStream input{path};
    io::TextTable table{input, {has_known_names, false, ','}};
    for (io::TableRow row; table.next(row);) {
      if (row.fields.size() != 3) {
        table.reject_line(row.line, "it should give a source type, a relation and a target type.");
      }
      EdgeSchema& type = add_edges(table.place(row.line), row.fields);
      type.files =
          plain_table(require_item(raw_ / "relations" / ogb_name(type), "edge", ".csv.gz"));
      type.source = {"1", type.place};
      type.target = {"2", type.place};
    }
  }

  void add_folder(const io::Path& type) {
    for (const io::Path& file : io::files_at(type)) {
      if (!is_ogb_structure(ogb_item(file))) add_tensor(type.filename(), ogb_item(file), file);
    }
  }

  // Each has an array for every type that has the tensor.
  void add_archive(const io::Path& file) {
    std::string item = ogb_item(file);
    if (item == "num_nodes_dict" || item == "num_edges_dict" || item == "edge_index_dict") return;
    if (io::ending_of(file) != ".npz") return leave_out(file);
    if (item.ends_with("_dict")) item.erase(item.rfind('_'));
    for (const std::string& type : io::npz_keys(file)) {
      add_tensor(type, item, fmt::format("{}:{}", file, type));
    }
  }

  void add_tensor(const std::string& type, const std::string& item, const io::Path& path) {
    const std::optional<TensorSource> tensor = ogb_tensor(item, path);
    if (!tensor) return leave_out(path);
    add_piece(tensor->domain, type, tensor->name,
              {.place = path,
               .files = table_or_array(path),
               .id = {tensor->domain == Domain::kNodes ? "none" : "", path},
               .float32 = tensor->float32 && io::ending_of(path) == ".csv"});
  }

  void add_piece(Domain domain, const std::string& type, const std::string& name,
                 const TensorPiece& piece) {
    const auto nodes = std::ranges::find(schema_.nodes, type, &NodeSchema::name);
    const auto edges = std::ranges::find(schema_.edges, type, ogb_name);
    const bool of_nodes = domain == Domain::kNodes;
    if (of_nodes ? nodes == schema_.nodes.end() : edges == schema_.edges.end()) {
      return leave_out(piece.place);
    }
    std::vector<TensorSchema>& tensors = of_nodes ? nodes->tensors : edges->tensors;
    if (std::ranges::count(tensors, name, &TensorSchema::name) != 0) return leave_out(piece.place);
    tensors.push_back({piece.place, name, {piece}});
  }

  void add_masks(const io::Path& type, const std::string& prefix) {
    for (const io::Path& file : io::files_at(type)) {
      if (io::ending_of(file) != ".csv") {
        leave_out(file);
        continue;
      }
      add_piece(Domain::kNodes, type.filename(), prefix + ogb_item(file) + "_mask",
                {.place = file, .files = {{file}}, .mask = true});
    }
  }

  Schema finish() && {
    for (const auto& [kind, prefix] : ogb_split_kinds(folder_)) {
      for (const io::Path& type : io::files_at(kind)) {
        if (ogb_item(type) != "nodetype-has-split") add_masks(type, prefix);
      }
    }
    // As OGB's loader has them.
    std::ranges::sort(schema_.nodes, {}, &NodeSchema::name);
    std::ranges::sort(schema_.edges, {}, [](const EdgeSchema& type) {
      return std::tie(type.source_type, type.relation, type.target_type);
    });
    return std::move(schema_);
  }

  void leave_out(const io::Path& path) const {
    say_.warn(fmt::format(
        "{} is left out, as it is no tensor or list of nodes that farhop knows, or repeats one.\n"
        "Add a tensor with farhop attach.",
        path));
  }

  static bool has_known_names(const io::Fields&) { return false; }

  io::Path folder_;
  io::Path raw_;
  io::Path scratch_;
  const Messages& say_;
  Schema schema_;
};

void refuse_other_input(const Options& options) {
  const EdgeSource& edges = options.edges;
  const bool describes_edges =
      edges.header || edges.delimiter || edges.axis || edges.reverse ||
      edges.format != TextFormat::kAuto || !edges.more_paths.empty() ||
      !(edges.source_column + edges.source_prefix + edges.target_prefix).empty();
  if (!describes_edges && options.tensors.empty() && options.first_id == 0) return;
  reject(
      "{} is a whole typed graph, so of the options for input it takes only --add-reverses or "
      "--undirected.\nLeave out the others. To add tensors, run farhop attach afterwards.",
      edges.path);
}

}  // namespace

std::optional<Schema> ogb_schema(const Options& options, const Messages& say) {
  const io::Path& folder = options.edges.path;
  const auto table = find_item(folder / "raw", "num-node-dict");
  const auto archive = find_item(folder / "raw", "num_nodes_dict");
  if (!table && !archive) return std::nullopt;
  refuse_other_input(options);
  say.note(fmt::format("{}: a heterogeneous OGB dataset", folder));
  Schema schema = table ? OgbReader{options, say}.read_tables(*table)
                        : OgbReader{options, say}.read_archives(*archive);
  if (options.undirected || options.add_reverses) {
    for (EdgeSchema& type : schema.edges) type.reverse = "rev_" + type.relation;
  } else {
    say.note("its edges run one way; to sample against them too, pass --add-reverses");
  }
  return schema;
}

}  // namespace farhop::partition
