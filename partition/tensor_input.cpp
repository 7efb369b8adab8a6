#include "partition/tensor_input.hpp"

#include <algorithm>
#include <array>

#include "farhop/io/arrays.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/source.hpp"
#include "partition/tensor_table.hpp"

namespace farhop::partition {
namespace {

constexpr std::uint64_t kNoRow = -1;

io::NpyFile open_as_array(io::InputStream& input, const std::string& key, const std::string& name,
                          const io::Path& scratch) {
  const std::string plain = io::plain_name(name);
  std::vector<std::string_view> usual{plain};
  if (name == "x") usual = {"x", "features", "feat", "nodefeatures", "nodefeat"};
  if (name == "y") usual = {"y", "labels", "label", "nodelabels", "nodelabel"};
  io::NpyFile file = io::open_array(input, {key, usual, scratch});
  if (file.row().width() == 0) {
    reject("{} has the shape {}, so its rows are empty. Leave it out.", file.path(),
           io::shape_text(file.layout().shape));
  }
  return file;
}

TensorInput read_tensor(const TensorSource& source, const io::Path& scratch, const Messages& say) {
  const std::vector<io::Selection> files = io::select_files(source.path, source.more_paths);
  TensorTable table{source, scratch, say};
  for (const auto& [path, part] : files) {
    io::InputStream input{path};
    if (!io::holds_arrays(input)) {
      table.read(input, part);
      continue;
    }
    if (files.size() > 1) reject("{} is an array. Give it alone as {}.", path, source.name);
    return {source, open_as_array(input, part, source.name, scratch)};
  }
  return std::move(table).finish();
}

std::string shown_id(const UserIds& ids, std::uint64_t row) {
  const auto* texts = std::get_if<TextIds>(&ids);
  return texts != nullptr ? io::shown((*texts)[row])
                          : std::to_string(std::get<IntegerIds>(ids)[row]);
}

// Finds nodes by their ids, as a table spells them.
class NodeIndex {
 public:
  explicit NodeIndex(const NodeIds& nodes) : nodes_{nodes} {
    for (const std::string& text : nodes.texts) texts_.intern(std::string_view{text});
    for (const std::int64_t id : nodes.integers) integers_.intern(id);
  }

  NodeId find(std::int64_t id) {
    if (nodes_.kind == shard::IdKind::kText) return texts_.find(std::to_string(id));
    if (nodes_.kind == shard::IdKind::kInteger) return integers_.find(id);
    const std::uint64_t place = static_cast<std::uint64_t>(id) - nodes_.first;
    return place < nodes_.count ? static_cast<NodeId>(place) : kNoNode;
  }
  NodeId find(const std::string& id) {
    if (nodes_.kind == shard::IdKind::kText) return texts_.find(id);
    const auto whole = io::parse_whole_id(id);
    return whole ? find(*whole) : kNoNode;
  }

 private:
  const NodeIds& nodes_;
  Interner<std::string_view> texts_;
  Interner<std::int64_t> integers_;
};

std::vector<std::uint64_t> row_of_each_node(const TensorInput& tensor, const NodeIds& nodes) {
  const UserIds& ids = *tensor.ids;
  NodeIndex index{nodes};
  std::vector<std::uint64_t> rows(nodes.count, kNoRow);
  for (std::uint64_t row = 0; row < id_count(ids); ++row) {
    const NodeId node = std::visit([&](const auto& list) { return index.find(list[row]); }, ids);
    if (node == kNoNode) {
      reject("{}, row {} of its values: node {} is not in the graph.\nUse the ids of the edges.",
             tensor.file.path(), row + 1, shown_id(ids, row));
    }
    if (rows[node] != kNoRow) {
      reject(
          "{} has a duplicate id: rows {} and {} of its values are both for node {}.\n"
          "Remove one, or pass the right --id-column.",
          tensor.file.path(), rows[node] + 1, row + 1, shown_id(ids, row));
    }
    rows[node] = row;
  }
  return rows;
}

void report_missing_rows(const TensorInput& tensor, const NodeIds& nodes,
                         const std::vector<std::uint64_t>& rows, const Messages& say) {
  const std::uint64_t missing = std::ranges::count(rows, kNoRow);
  if (missing == 0) return;
  const auto first = static_cast<NodeId>(std::ranges::find(rows, kNoRow) - rows.begin());
  const std::string fact = fmt::format(
      "{} has no row for {}, starting with {}", tensor.file.path(), counted(missing, "node"),
      nodes.kind == shard::IdKind::kText ? io::shown(nodes.texts[first])
                                         : std::to_string(nodes.integer(first)));
  const int filler = is_float(tensor.file.layout().dtype) ? 0 : -1;
  if (!tensor.source.fill_missing) {
    reject("{}.\nAdd the rows, or pass --fill-missing to fill them with {}.", fact, filler);
  }
  say.note(fmt::format("{}; filled with {}", fact, filler));
}

}  // namespace

TensorInput open_tensor(const TensorSource& source, const io::Path& scratch, const Messages& say) {
  TensorInput tensor = read_tensor(source, scratch, say);
  const io::NpyLayout& layout = tensor.file.layout();
  say.note(fmt::format("{} is {} of shape {}, from {}{}", source.name, name_of(layout.dtype),
                       io::shape_text(layout.shape), tensor.file.path(),
                       tensor.ids ? ", joined by id" : ""));
  return tensor;
}

io::NpyFile in_node_order(TensorInput tensor, const NodeIds& nodes, const io::Path& scratch,
                          const Messages& say) {
  const io::NpyFile& file = tensor.file;
  if (!tensor.ids) {
    if (file.rows() == nodes.count) return std::move(tensor.file);
    reject("{} has {}, but the graph has {}.\nGive one row for each node, or a column of ids.",
           file.path(), counted(file.rows(), "row"), counted(nodes.count, "node"));
  }
  const std::vector<std::uint64_t> rows = row_of_each_node(tensor, nodes);
  report_missing_rows(tensor, nodes, rows, say);
  if (file.rows() == nodes.count && std::ranges::is_sorted(rows)) return std::move(tensor.file);

  io::ScratchArray ordered{scratch};
  const std::vector filler(file.row().bytes(),
                           is_float(file.layout().dtype) ? std::byte{0} : std::byte{0xff});
  std::vector values = filler;
  const std::uint64_t width = file.row().width();
  for (const std::uint64_t row : rows) {
    if (row != kNoRow) file.read_values(row * width, values);
    ordered.append(row != kNoRow ? values : filler);
  }
  return std::move(ordered).finish(file.path(), file.row());
}

void check_tensor_names(std::span<const TensorSource> sources) {
  for (const TensorSource& source : sources) {
    shard::check_tensor_name(source.name);
    if (std::ranges::count(sources, source.name, &TensorSource::name) > 1) {
      reject("two tensors are named {}. Rename one; --features is x and --labels is y.",
             source.name);
    }
  }
}

}  // namespace farhop::partition
