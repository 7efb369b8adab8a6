#include "farhop/io/field.hpp"
#include "farhop/io/text_table.hpp"
#include "partition/edge_columns.hpp"
#include "partition/edge_input.hpp"

namespace farhop::partition {
namespace {

// After a row that isn't plain, this many are read one by one before the quick way is tried again.
constexpr std::uint64_t kCarefulRows = 1 << 12;

std::string column_label(const io::TextTable& table, std::size_t column) {
  const io::Fields& names = table.header().fields;
  return names.empty() ? std::to_string(column + 1) : io::shown(names[column]);
}

// Among text ids, an unknown header looks like an edge. It is one if a word of it comes again.
void check_first_row(const io::TextTable& table, EdgeColumns columns, const EdgeList& edges) {
  const io::TableRow& row = table.preview().front();
  const std::string& source = row.fields[columns.source];
  const std::string& target = row.fields[columns.target];
  const bool source_is_word = !io::is_number(source);
  const bool target_is_word = !io::is_number(target);
  bool is_edge = !source_is_word && !target_is_word;
  Edge first{};
  edges.for_each([&](Edge edge, std::uint64_t id) {
    if (id == 0) first = edge;
    for (const NodeId node : {edge.source, edge.target}) {
      is_edge |= id != 0 && ((source_is_word && node == first.source) ||
                             (target_is_word && node == first.target));
    }
  });
  if (is_edge) return;
  table.reject_line(row.line, fmt::format("{} and {} may be a header or an edge between text ids.\n"
                                          "Pass --header yes or --header no.",
                                          io::shown(source), io::shown(target)));
}

}  // namespace

void read_edge_table(io::InputStream& input, const EdgeReading& reading) {
  const EdgeSource& source = reading.source;
  IdMapper& ids = reading.ids;
  EdgeList& edges = reading.edges;
  const Notify& note = reading.note;
  io::TextTable table{
      input,
      {.is_header = [&](const io::Fields& fields) { return is_edge_header(fields, source); },
       .header = source.header}};
  if (table.preview().empty()) return;
  const EdgeColumns columns = choose_edge_columns(table, source);
  note(fmt::format("{}: {}; edges run from column {} to column {}", table.path(),
                   table.description(), column_label(table, columns.source),
                   column_label(table, columns.target)));

  io::TableRow row;
  const auto node_in = [&](std::size_t column) {
    const bool was_text = ids.is_text();
    const NodeId node = ids.number(row.fields[column]);
    if (ids.is_text() != was_text) {
      note(fmt::format("{}, line {}: {} is no integer, so all ids are text", table.path(), row.line,
                       io::shown(row.fields[column])));
    }
    return node;
  };
  io::IntegerRows plain{{columns.source, columns.target}, reading.threads};
  try {
    while (table.next(row)) {
      edges.add({node_in(columns.source), node_in(columns.target)});
      if (edges.size() % kCarefulRows != 0 || !ids.takes_integers()) continue;
      while (table.next_plain(plain)) {
        row.line = plain.first_line();
        for (const auto& piece : plain.pieces()) {
          for (const auto [from, to] : piece) {
            edges.add({ids.number(from), ids.number(to)});
            ++row.line;
          }
        }
      }
    }
  } catch (const BadId& fault) {
    const bool may_be_header = edges.size() == 0 && table.first_row_in_doubt();
    table.reject_line(
        row.line, fmt::format("{}{}", fault.what(),
                              may_be_header ? " If the line is a header, pass --header yes." : ""));
  }
  if (ids.is_text()) {
    table.check_comments();
    if (table.first_row_in_doubt()) check_first_row(table, columns, edges);
  }
}

}  // namespace farhop::partition
