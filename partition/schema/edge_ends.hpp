// Which columns of a table hold the ends of a type's edges.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "partition/schema/schema_table.hpp"

namespace farhop::partition {

// In a foreign key, an end without a column is the row's own node.
struct EdgeEnds {
  std::optional<std::size_t> source;
  std::optional<std::size_t> target;

  std::vector<std::size_t> columns() const;
};

// Whether the edges are a foreign key of that node type.
bool is_table_of(const EdgeSchema& edges, const NodeSchema& nodes);
// `values` are the columns of its tensors.
TableSeries series_of_edges(const EdgeSchema& edges, std::vector<Column> values);
// An end that the schema leaves out goes by its type's name, and then as in an untyped graph.
EdgeEnds choose_ends(const SchemaTable& table, const EdgeSchema& edges, const NodeSchema& sources,
                     const NodeSchema& targets);
// Small integers match in any table, so this warns of a column that is named for another type's
// ids.
void question_end(const Column& column, const NodeSchema& type, std::span<const NodeSchema> all,
                  const Messages& say);
// Such as ", from column 'a' to column 'b'".
std::string describe(const EdgeEnds& ends, const SchemaTable& table);

}  // namespace farhop::partition
