// Adjacency matrices, as text or as SciPy saves them. Entry (i, j) is an edge from i to j.
#include <cmath>
#include <set>

#include "farhop/io/field.hpp"
#include "farhop/io/scratch_array.hpp"
#include "partition/input/edge_input.hpp"

namespace farhop::partition {
namespace {

// Adds edges with their values, which become the weights unless all are 1.
class WeightedEdges {
 public:
  explicit WeightedEdges(const EdgeReading& reading)
      : reading_{reading}, weights_{reading.scratch} {}

  void add(Edge edge, float weight) {
    reading_.add(edge);
    weights_.add(weight);
    all_one_ = all_one_ && weight == 1;
  }
  void finish(const io::Path& path, std::string_view format) && {
    reading_.say.note(fmt::format("{}: {}; edges run from row to column", path, format));
    if (all_one_) return;
    reading_.offer(shard::Domain::kEdges, "weight",
                   std::move(weights_).finish(path, RowType{DType::kFloat32}));
  }

 private:
  const EdgeReading& reading_;
  io::ScratchArray weights_;
  bool all_one_ = true;
};

[[noreturn]] void reject_oblong(const io::Path& path, std::uint64_t rows, std::uint64_t columns) {
  reject(
      "{} has {} and {}, so its rows and columns aren't the same nodes.\n"
      "Save it as a square matrix, or as a table of edges to read with --src-prefix and "
      "--dst-prefix.",
      path, counted(rows, "row"), counted(columns, "column"));
}

bool rows_have_names(const io::TextTable& table) {
  const io::Fields& names = table.header().fields;
  const std::string& first = table.preview().front().fields[0];
  return !io::parse_value(first) ||
         (names.size() > 1 &&
          (names[0].empty() || (names[1] == first && !io::is_number(names[0]))));
}

}  // namespace

void read_sparse_matrix(const SparseMatrix& matrix, const EdgeReading& reading) {
  if (matrix.rows() != matrix.columns() && !reading.takes_oblong)
    reject_oblong(matrix.path(), matrix.rows(), matrix.columns());
  reading.ids.declare(matrix.path(), std::max(matrix.rows(), matrix.columns()), reading.first_id);
  WeightedEdges edges{reading};
  matrix.for_each([&](SparseMatrix::Entry entry) {
    edges.add({static_cast<NodeId>(entry.row), static_cast<NodeId>(entry.column)}, entry.value);
  });
  std::move(edges).finish(matrix.path(), "a sparse matrix");
}

void read_dense_matrix(io::InputStream& input, const EdgeReading& reading) {
  const auto has_empty_corner = [](const io::Fields& fields) {
    return fields.size() > 1 && fields[0].empty();
  };
  io::TextTable table{input, {has_empty_corner, reading.source.header, reading.source.delimiter}};
  if (table.preview().empty()) return;
  const io::Fields& names = table.header().fields;
  const std::size_t first = rows_have_names(table) ? 1 : 0;
  const std::size_t count = table.width() - first;
  if (names.empty() && first == 1) {
    reject("{} names its rows but not its columns. Give it a header with a field for each column.",
           table.path());
  }
  if (names.empty()) reading.ids.declare(table.path(), count, reading.first_id);

  WeightedEdges edges{reading};
  io::TableRow row = table.header();
  std::uint64_t rows = 0;
  try {
    std::vector<NodeId> nodes;
    nodes.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
      nodes.push_back(names.empty() ? static_cast<NodeId>(i)
                                    : reading.ids.number(names[first + i]));
    }
    const std::set<NodeId> columns(nodes.begin(), nodes.end());
    std::optional<io::TableRow> stranger;
    for (; table.next(row); ++rows) {
      if (rows >= count) continue;
      const NodeId source = first == 1 ? reading.ids.number(row.fields[0]) : nodes[rows];
      if (!stranger && !columns.contains(source)) stranger = row;
      for (std::size_t i = 0; i < count; ++i) {
        const std::string& field = row.fields[first + i];
        const double value = field.empty() ? 0 : io::parse_value(field).value_or(NAN);
        if (std::isnan(value)) {
          table.reject_line(row.line,
                            io::shown(field) + " is no number. Write 0 where there is no edge.");
        }
        if (value != 0) edges.add({source, nodes[i]}, static_cast<float>(value));
      }
    }
    if (stranger && rows == count) {
      table.reject_line(stranger->line,
                        fmt::format("the row {} has no column of that name.\nGive rows and columns "
                                    "the same names, or save the matrix without any.",
                                    io::shown(stranger->fields[0])));
    }
  } catch (const BadId& fault) {
    table.reject_line(row.line, fault.what());
  }
  if (rows == count + 1 && names.empty() && table.first_row_counts_columns()) {
    reject("the first row of {} numbers its columns. Pass --header yes.", table.path());
  }
  if (rows != count) reject_oblong(table.path(), rows, count);
  std::move(edges).finish(table.path(), "an adjacency matrix");
}

}  // namespace farhop::partition
