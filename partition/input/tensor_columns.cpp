#include "partition/input/tensor_columns.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "farhop/core/fail.hpp"
#include "farhop/core/hash.hpp"
#include "farhop/io/columns.hpp"
#include "farhop/io/edge_columns.hpp"
#include "farhop/io/field.hpp"

namespace farhop::partition {
namespace {

constexpr std::array<std::string_view, 7> kLabelNames{
    "label", "labels", "class", "classlabel", "classname", "category", "target"};
constexpr std::size_t kMostSuspects = 8;
// Fewer values are often a range by chance.
constexpr std::uint64_t kRowsToTrustRange = 8;

bool is_label_name(const std::string& field) {
  return std::ranges::count(kLabelNames, io::plain_name(field)) != 0;
}

// Such as "paper_id" and "userId", but not "lipid".
bool ends_with_id(std::string_view name) {
  return std::ranges::any_of(std::array{"_id", " id", ".id", "-id", "Id", "ID"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

// Nearly, so that a table with a repeated id doesn't pass for one without ids.
bool has_distinct_integers(std::span<const io::TableRow> rows, std::size_t column) {
  std::set<std::int64_t> seen;
  for (const io::TableRow& row : rows) {
    if (column >= row.fields.size()) return false;
    const auto id = io::parse_whole_id(row.fields[column]);
    if (!id) return false;
    seen.insert(*id);
  }
  return seen.size() > 2 && 4 * seen.size() >= 3 * rows.size();
}

void check_for_split_numbers(const io::TextTable& table, const TensorSource& source) {
  const auto is_one_number = [](const io::TableRow& row) {
    return row.fields.size() == 2 && io::is_number(row.fields[0] + "." + row.fields[1]);
  };
  if (!table.header().fields.empty() || source.delimiter || table.delimiter() != ',' ||
      !std::ranges::all_of(table.preview(), is_one_number)) {
    return;
  }
  reject(
      "{0} may hold ids and values, two columns of values, or one with decimal commas.\n"
      "Pass --id-column {1}=1, --delimiter {1}=comma or --delimiter {1}=semicolon for these.",
      table.path(), source.name);
}

// pandas writes its index with no name, or as "index" after reset_index().
bool starts_with_index(const io::TextTable& table) {
  const io::Fields& names = table.header().fields;
  return table.has_index_column() || (names.size() > 1 && io::may_number_rows(names[0]));
}

// An index that only counts the rows says nothing of ids, which may be in the next column.
void check_index_holds_ids(const io::TextTable& table, const TensorSource& source) {
  const std::span<const io::TableRow> rows = table.preview();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].fields[0] != std::to_string(i)) return;
  }
  const io::Fields& names = table.header().fields;
  if (table.width() < 3 || io::is_number(names[1]) || is_label_name(names[1]) ||
      !has_distinct_integers(rows, 1)) {
    return;
  }
  reject(
      "the node ids of {0} may be its row numbers or its column {1}.\n"
      "Pass --id-column {2}=1 or --id-column {2}=2.",
      table.path(), io::column_label(table, 1), source.name);
}

std::optional<std::size_t> id_column_of(const io::TextTable& table, const TensorSource& source,
                                        std::span<const std::size_t> picked) {
  if (source.domain == shard::Domain::kEdges || source.id_column == "none" || table.width() == 1) {
    if (picked.empty()) check_for_split_numbers(table, source);
    return std::nullopt;
  }
  if (!source.id_column.empty()) {
    return io::given_column(table, source.id_column,
                            "Give --id-column a name, a number from 1, or none.");
  }
  if (table.stated_rows()) return 0;
  const io::Fields& names = table.header().fields;
  const std::span<const io::TableRow> rows = table.preview();
  const auto named = io::named_id_column(names);
  if (named && (*named != 0 || !io::may_number_rows(names[0]))) return named;
  const std::size_t first = starts_with_index(table) ? 1 : 0;
  if (first + 1 < names.size() && ends_with_id(names[first])) return first;
  if (first == 1) {
    if (std::ranges::count(picked, 1) == 0) check_index_holds_ids(table, source);
    return 0;
  }
  if (std::ranges::count(picked, 0) != 0) return std::nullopt;
  const auto is_word = [](const io::TableRow& row) {
    return !row.fields[0].empty() && !io::parse_value(row.fields[0]);
  };
  const auto is_fraction = [](const io::TableRow& row) {
    const double value = io::parse_value(row.fields[0]).value_or(0);
    return std::isfinite(value) && value != std::trunc(value);
  };
  if (std::ranges::any_of(rows, is_word) && std::ranges::none_of(rows, is_fraction)) return 0;
  check_for_split_numbers(table, source);
  if (has_distinct_integers(rows, 0)) {
    reject(
        "the first column of {} may hold node ids or values.\n"
        "Pass --id-column {}=1 or --id-column {}=none.",
        table.path(), source.name, source.name);
  }
  return std::nullopt;
}

}  // namespace

io::TableOptions tensor_table_options(const TensorSource& source, const std::string& picked) {
  const auto is_header = [&source, picked](const io::Fields& fields) {
    for (const std::string& name : {source.id_column, picked.substr(0, picked.find(','))}) {
      if (!name.empty() && name != "none" && !io::is_number(name) &&
          io::column_called(fields, name)) {
        return true;
      }
    }
    if (source.domain == shard::Domain::kEdges) return io::is_edge_header(fields, {});
    return std::ranges::none_of(fields, io::is_number)
               ? io::named_id_column(fields) || std::ranges::any_of(fields, is_label_name)
               : fields.size() > 1 && io::named_id_column({fields[0]});
  };
  return {.is_header = is_header,
          .header = source.header,
          .delimiter = source.delimiter,
          .may_state_shape = source.domain == shard::Domain::kNodes};
}

TensorColumns choose_tensor_columns(const io::TextTable& table, const TensorSource& source,
                                    const std::string& picked) {
  const io::Fields& names = table.header().fields;
  if (names.empty() && !source.header && table.first_row_counts_columns()) {
    table.reject_line(table.preview().front().line,
                      fmt::format("it may be values, or the header that pandas gives to unnamed "
                                  "columns.\nPass --header {0}=yes or --header {0}=no.",
                                  source.name));
  }
  TensorColumns columns{.values = io::given_columns(table, picked)};
  columns.id = id_column_of(table, source, columns.values);
  if (!picked.empty()) return columns;
  if (source.domain == shard::Domain::kEdges && io::is_edge_header(names, {})) {
    reject("{0} is an edge list. Pick the columns of {1}, as in {1}={0}:3.", table.path(),
           source.name);
  }
  if ((source.name == "x" || source.name == "y") && source.id_column != "none" &&
      table.width() == 1 && io::named_id_column(names)) {
    reject(
        "{0} has only a column of ids, {1}, and no values for {2}.\n"
        "Name another file, or if these are the values, pass --id-column {2}=none.",
        table.path(), io::column_label(table, 0), source.name);
  }
  // A table of nodes often holds both, and labels among the features would spoil every result.
  const bool one_label = std::ranges::count_if(names, is_label_name) == 1;
  for (std::size_t column = starts_with_index(table) ? 1 : 0; column < table.width(); ++column) {
    const bool is_label = column < names.size() && is_label_name(names[column]);
    const bool belongs = !one_label || (source.name == "x"   ? !is_label
                                        : source.name == "y" ? is_label
                                                             : true);
    if (column != columns.id && belongs) columns.values.push_back(column);
  }
  if (columns.values.empty()) {
    reject("{} has no column of values for {}. Name another file, or pick one as in FILE:2.",
           table.path(), source.name);
  }
  return columns;
}

IdSuspects::IdSuspects(const io::TextTable& table, const TensorColumns& columns,
                       const TensorSource& source, bool values_were_picked) {
  if (source.domain == shard::Domain::kEdges || source.id_column == "none") return;
  const io::Fields& names = table.header().fields;
  for (std::size_t column = 0; column < table.width() && suspects_.size() < kMostSuspects;
       ++column) {
    const bool named = column < names.size() &&
                       (ends_with_id(names[column]) || io::named_id_column({names[column]}));
    const bool among_values = std::ranges::count(columns.values, column) != 0;
    const bool is_wanted = among_values && (values_were_picked || columns.values.size() == 1);
    // Beside a column of ids, a second one does harm only as a value.
    if (is_wanted || (columns.id && !(named && among_values))) continue;
    if (!has_distinct_integers(table.preview(), column)) continue;
    suspects_.push_back({column, io::column_label(table, column), named, among_values});
  }
}

std::vector<std::size_t> IdSuspects::columns() const {
  std::vector<std::size_t> columns(suspects_.size());
  std::ranges::transform(suspects_, columns.begin(), &Suspect::column);
  return columns;
}

void IdSuspects::see(const io::Fields& row) {
  for (Suspect& suspect : suspects_) {
    const std::uint64_t id = io::parse_whole_id(row[suspect.column]).value_or(-1);
    if (rows_ == 0) suspect.first = id;
    suspect.counts_up = suspect.counts_up && id == suspect.first + rows_;
    suspect.least = std::min(suspect.least, id);
    suspect.hashes += make_key(id);
  }
  ++rows_;
}

void IdSuspects::report(const TensorSource& source, const Messages& say) const {
  for (const Suspect& suspect : suspects_) {
    std::uint64_t hashes = 0;
    for (std::uint64_t row = 0; row < rows_; ++row) hashes += make_key(suspect.least + row);
    const bool is_range = rows_ >= kRowsToTrustRange && hashes == suspect.hashes;
    if (!(suspect.named || is_range) || (suspect.counts_up && !suspect.among_values)) continue;
    return say.warn(
        fmt::format("{0}: column {1} looks like node ids, but {2}.\n"
                    "To join the rows by it, pass --id-column {3}={4}. Otherwise {5}.",
                    source.path, suspect.label,
                    suspect.among_values ? "is among the values of " + source.name
                                         : "the rows go to the nodes in order",
                    source.name, suspect.column + 1,
                    suspect.among_values ? "pick the values, as in FILE:2-9"
                                         : fmt::format("pass --id-column {}=none", source.name)));
  }
}

}  // namespace farhop::partition
