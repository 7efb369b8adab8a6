#include "partition/schema/edge_ends.hpp"

#include <algorithm>

#include "farhop/io/columns.hpp"
#include "farhop/io/edge_columns.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/type_columns.hpp"
#include "partition/schema/places.hpp"

namespace farhop::partition {
namespace {

constexpr std::string_view kCure = "Set source and target, to names or to numbers from 1.";

EdgeEnds named_after_types(const io::Fields& names, const EdgeSchema& edges) {
  if (edges.source_type == edges.target_type) return {};
  return {io::column_of_type(names, edges.source_type),
          io::column_of_type(names, edges.target_type)};
}

}  // namespace

std::vector<std::size_t> EdgeEnds::columns() const {
  std::vector<std::size_t> all;
  if (source) all.push_back(*source);
  if (target) all.push_back(*target);
  return all;
}

bool is_table_of(const EdgeSchema& edges, const NodeSchema& nodes) {
  return std::ranges::equal(edges.files.paths, nodes.files.paths, {}, &io::Path::lexically_normal,
                            &io::Path::lexically_normal);
}

TableSeries series_of_edges(const EdgeSchema& edges, std::vector<Column> values) {
  values.insert(values.end(), {edges.source, edges.target});
  return {edges.files, std::move(values), [&edges](const io::Fields& fields) {
            return io::is_edge_header(fields, {}) ||
                   named_after_types(fields, edges).columns().size() == 2;
          }};
}

EdgeEnds choose_ends(const SchemaTable& table, const EdgeSchema& edges, const NodeSchema& sources,
                     const NodeSchema& targets) {
  const bool has_source = !edges.source.empty();
  const bool has_target = !edges.target.empty();
  EdgeEnds ends = named_after_types(table.names(), edges);
  if (has_source) ends.source = table.find(edges.source);
  if (has_target) ends.target = table.find(edges.target);
  if (!has_source && ends.target && is_table_of(edges, sources)) return {std::nullopt, ends.target};
  if (!has_target && ends.source && is_table_of(edges, targets)) return {ends.source, std::nullopt};
  if (ends.source && ends.target) {
    // One column of ids may well name a node of each type, such as a user and their profile.
    if (ends.source != ends.target || edges.source_type != edges.target_type) return ends;
    reject_at(edges.target.place, "source and target are the same column. Choose two.");
  }
  if (has_source || has_target || is_table_of(edges, sources) || is_table_of(edges, targets)) {
    reject("it is not clear which columns of {} hold the ends.\n{}", table.text().path(), kCure);
  }
  if (table.text().preview().empty()) return {};
  if (table.text().header().fields.empty() && !table.names().empty()) {
    reject("{} has no header, unlike the file before it.\n{}", table.text().path(), kCure);
  }
  const io::EdgeColumns usual = io::choose_edge_columns(table.text(), {.cure = kCure});
  if (ends.source.value_or(usual.source) != usual.source ||
      ends.target.value_or(usual.target) != usual.target) {
    reject("the header of {} leaves source and target unclear.\n{}", table.text().path(), kCure);
  }
  return {usual.source, usual.target};
}

void question_end(const Column& column, const NodeSchema& type, std::span<const NodeSchema> all,
                  const Messages& say) {
  const auto names_ids_of = [&](const NodeSchema& nodes) {
    const bool is_its_id = column.name == nodes.id.name && !io::is_number(column.name) &&
                           !io::named_id_column({column.name});
    return is_its_id || io::column_of_type({column.name}, nodes.name);
  };
  const auto other = std::ranges::find_if(all, names_ids_of);
  if (column.empty() || other == all.end() || names_ids_of(type)) return;
  say.warn(fmt::format(
      "{}: column {} is read as ids of {}, but is named as those of {}.\nCheck the edge's type. If "
      "it is right, give the column by its number.",
      column.place, io::shown(column.name), type.name, other->name));
}

std::string describe(const EdgeEnds& ends, const SchemaTable& table) {
  if (ends.columns().empty()) return "";
  const auto name = [&](std::optional<std::size_t> column) {
    return column ? "column " + io::shown(table.name_of(*column)) : "the row's node";
  };
  return fmt::format(", from {} to {}", name(ends.source), name(ends.target));
}

}  // namespace farhop::partition
