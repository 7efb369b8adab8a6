#include "farhop/io/node_list.hpp"

#include <algorithm>
#include <vector>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/arrays.hpp"
#include "farhop/io/columns.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/type_columns.hpp"

namespace farhop::io {
namespace {

using Sink = std::function<void(std::span<const NodeId>)>;

void deliver_mask(std::span<const std::byte> mask, std::uint64_t first, const NodeDirectory& graph,
                  const Sink& sink, const OtherColumns& others) {
  std::vector<NodeId> rows;
  for (std::size_t i = 0; i < mask.size(); ++i) {
    if (mask[i] != std::byte{0}) rows.push_back(static_cast<NodeId>(first + i));
  }
  if (rows.empty()) return;
  std::vector<NodeId> nodes(rows.size());
  graph.at_rows(rows, nodes);
  if (others.take_mask_positions) others.take_mask_positions(rows);
  sink(nodes);
}

void read_array_list(const NpyFile& file, const NodeDirectory& graph, const Sink& sink,
                     const OtherColumns& others) {
  const Path& path = file.path();
  others.require_none(path);
  const NpyLayout& layout = file.layout();
  file.require_list("a list of nodes");
  const bool is_mask = layout.dtype == DType::kBool;
  if (is_mask && layout.count != graph.nodes) {
    reject("{} is a mask of {}, but the graph has {}. Give one value for each node.", path,
           counted(layout.count, "value"), counted(graph.nodes, "node"));
  }
  bool like_mask = !is_mask && layout.count == graph.nodes && graph.nodes > 2;
  Buffer<std::byte> values;
  for (std::uint64_t first = 0; first < layout.count; first += kPieceIds) {
    IntegerIds ids(std::min(kPieceIds, layout.count - first));
    if (is_mask) {
      values.resize(ids.size());
      file.read_values(first, values);
      deliver_mask(values, first, graph, sink, others);
      continue;
    }
    file.read_ids(first, ids);
    like_mask = like_mask && std::ranges::all_of(ids, [](auto id) { return id == 0 || id == 1; });
    if (like_mask && first + ids.size() == layout.count) {
      reject("{} has a 0 or 1 for each node, but as {}. Save a mask with astype(bool).", path,
             name_of(layout.dtype));
    }
    sink(require_nodes(as_ids_of(graph, std::move(ids)), graph, [&](std::size_t i) {
      return fmt::format("{}, index {}", path, first + i);
    }));
  }
}

// R heads an unnamed column V1.
std::optional<std::size_t> list_column(const Fields& names, const NodeDirectory& graph) {
  const std::optional<std::size_t> named = usual_id_column(names, graph.type);
  return named ? named : column_called(names, "V1");
}

bool is_list_header(const Fields& fields, const NodeDirectory& graph) {
  const auto column = list_column(fields, graph);
  if (!column || !graph.text_ids || fields.size() > 1) return column.has_value();
  NodeId node = kNoNode;
  graph.find(TextIds{fields[*column]}, {&node, 1});
  return node == kNoNode;
}

std::size_t id_column(const TextTable& table, const NodeDirectory& graph) {
  const TableRow& header = table.header();
  const auto named = list_column(header.fields, graph);
  if (named && !may_number_rows(header.fields[*named])) return *named;
  if (table.preview().empty()) return 0;
  const std::size_t column = table.has_index_column() ? 1 : 0;
  const TableRow& first = header.fields.empty() ? table.preview().front() : header;
  if (column >= table.width()) {
    table.reject_line(first.line, "it has row numbers and nothing else. Give one id a line.");
  }
  if (filled_width(first.fields) > column + 1) {
    table.reject_line(first.line,
                      fmt::format("it has {}, so which is the node is unclear.\n"
                                  "Give one id a line, or head the column of ids with node_id.",
                                  counted(first.fields.size(), "field")));
  }
  // "12x" above numbers is a mistyped id sooner than a column's name.
  if (!table.has_sure_header() && header.fields.size() == 1 &&
      header.fields[0].find_first_of("0123456789") == 0) {
    table.reject_line(header.line, unknown_id(shown(header.fields[0]), graph));
  }
  return column;
}

bool may_start_with_pandas_header(const TextTable& table) {
  const std::span<const TableRow> rows = table.preview();
  return rows.size() > 1 && rows[0].fields[0] == "0" && rows[1].fields[0] != "1";
}

void read_text_list(InputStream& input, const std::string& picked, const NodeDirectory& graph,
                    const Sink& sink, const OtherColumns& others) {
  const auto is_header = [&](const Fields& row) {
    return is_list_header(row, graph) ||
           (!picked.empty() && !is_number(picked) && column_called(row, picked));
  };
  TextTable table{input, {.is_header = is_header, .free_text = graph.text_ids}};
  const std::size_t column = picked.empty()
                                 ? id_column(table, graph)
                                 : given_column(table, picked, "Give a name, or a number from 1.");
  if (const Fields& names = table.header().fields; picked.empty() && column < names.size()) {
    check_guessed_column(table.path(), names[column], graph.type, graph.all_types,
                         "Check the type. If it is right, give the file as FILE:COLUMN.");
  }
  const OtherColumnReader other_columns{table, others, {column}};
  const bool one_column = picked.empty() && table.header().fields.empty();
  if (one_column && may_start_with_pandas_header(table)) {
    graph.note(
        fmt::format("{}: its first line, 0, is read as a node. If that is the header that "
                    "pandas writes, save the list with header=False.",
                    table.path()));
  }
  std::uint64_t count = 0;
  bool like_mask = !graph.text_ids && graph.nodes > 2;
  for (bool more = true; more;) {
    UserIds ids = as_ids_of(graph, {});
    std::vector<std::uint64_t> lines;
    for (TableRow row; lines.size() < kPieceIds && table.next(row); ++count) {
      if (one_column && filled_width(row.fields) > 1) {
        table.reject_line(row.line, "it has several fields. Give one id a line.");
      }
      lines.push_back(row.line);
      other_columns.read(row);
      take_id(ids, table, row, column, graph);
      like_mask = like_mask && (std::get<IntegerIds>(ids).back() & ~1) == 0;
    }
    more = lines.size() == kPieceIds;
    if (!more && like_mask && count == graph.nodes) {
      reject("{} has a 0 or 1 for each node. List the ids, or save a mask as a boolean .npy file.",
             table.path());
    }
    sink(require_nodes(ids, graph, [&](std::size_t i) { return table.place(lines[i]); }));
  }
  if (graph.text_ids) table.check_comments();
}

}  // namespace

void read_node_list(const Path& path, const NodeDirectory& graph, const Sink& sink,
                    const OtherColumns& others) {
  read_arrays_or_tables(
      path, [&](const NpyFile& file) { read_array_list(file, graph, sink, others); },
      [&](InputStream& input, const auto& part) {
        read_text_list(input, part, graph, sink, others);
      });
}

}  // namespace farhop::io
