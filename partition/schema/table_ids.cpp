#include "partition/schema/table_ids.hpp"

#include <algorithm>

#include "farhop/io/columns.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/type_columns.hpp"

namespace farhop::partition {

std::optional<std::size_t> id_column_of(const SchemaTable& table, const Column& given,
                                        const NodeSchema& type, std::span<const Column> values) {
  if (given.name == "none") return std::nullopt;
  if (!given.empty()) return table.find(given);
  std::vector<std::size_t> taken;
  for (const Column& column : values) taken.push_back(table.find(column));
  const auto is_free = [&](std::size_t column) { return std::ranges::count(taken, column) == 0; };
  const io::Fields& names = table.names();
  const bool has_name = !type.id.empty() && !io::is_number(type.id.name);
  for (const auto column : {has_name ? io::column_called(names, type.id.name) : std::nullopt,
                            io::usual_id_column(names, type.name)}) {
    if (column && is_free(*column)) return column;
  }
  // Taking rows in order beside a column of ids would join them to the wrong nodes.
  const std::span<const io::TableRow> rows = table.text().preview();
  const std::size_t first = table.text().has_index_column() ? 1 : 0;
  for (std::size_t column = 0; column <= first && column < table.text().width(); ++column) {
    Interner<std::string> distinct;
    bool counts_rows = true;
    for (const io::TableRow& row : rows) {
      const std::string field = column < row.fields.size() ? row.fields[column] : "";
      counts_rows =
          counts_rows &&
          field == std::to_string(static_cast<std::uint64_t>(type.first_id) + (&row - rows.data()));
      if (io::parse_whole_id(field) || !io::parse_value(field)) distinct.intern(field);
    }
    if (!is_free(column) || counts_rows || distinct.size() != rows.size()) continue;
    reject(
        "column {} of {} may hold the ids of {}.\nSet id to it, or id = \"none\" if row i is node "
        "i.",
        io::shown(table.name_of(column)), table.text().path(), type.name);
  }
  return std::nullopt;
}

void TableIds::add(const std::string& field) {
  const std::uint64_t known = mapper_.size();
  if (mapper_.number(field) >= known) return;
  throw BadId{
      fmt::format("the id {} has a row already.\nRemove one of them, or set id to a column "
                  "of distinct ids, or to \"none\" to number the rows.",
                  io::shown(field))};
}

std::uint64_t TableIds::add_array(const io::NpyFile& file) {
  constexpr std::uint64_t kBlock = 1 << 16;
  const std::uint64_t count = file.layout().count;
  if (count != file.rows() || is_float(file.layout().dtype)) {
    reject(
        "{} is no list of ids.\nIf its rows are the nodes, leave out file, and write tensors.x = "
        "{{ file = \"{}\" }}.",
        file.path(), file.path().filename());
  }
  const std::uint64_t known = size();
  try {
    for (std::uint64_t first = 0; first < count; first += kBlock) {
      IntegerIds block(std::min(kBlock, count - first));
      file.read_ids(first, block);
      for (const std::int64_t id : block) add(std::to_string(id));
    }
  } catch (const BadId& fault) {
    reject("{}, index {}: {}", file.path(), size() - known, fault.what());
  }
  return count;
}

NodeIds TableIds::finish(const std::string& source) && {
  std::vector<NodeId> numbers;
  NodeIds sorted = std::move(mapper_).finish(numbers);
  if (sorted.kind == shard::IdKind::kText) return sorted;
  std::vector<bool> seen(sorted.count);
  for (const NodeId node : numbers) {
    if (seen[node]) {
      reject("{} has two rows with the id {}, spelled in two ways. Remove one of them.", source,
             sorted.integer(node));
    }
    seen[node] = true;
  }
  if (std::ranges::is_sorted(numbers)) return sorted;
  NodeIds ids{.kind = shard::IdKind::kInteger, .count = sorted.count};
  ids.integers.reserve(ids.count);
  for (const NodeId node : numbers) ids.integers.push_back(sorted.integer(node));
  return ids;
}

}  // namespace farhop::partition
