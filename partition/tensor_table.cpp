#include "partition/tensor_table.hpp"

#include <algorithm>

#include "farhop/io/columns.hpp"
#include "farhop/io/field.hpp"

namespace farhop::partition {
namespace {

TensorValues::Kind kind_of(const io::TextTable& table, const TensorColumns& columns,
                           const std::string& name) {
  if (name == "x") return TensorValues::kFeatures;
  std::size_t words = 0;
  std::size_t numbers = 0;
  for (const io::TableRow& row : table.preview()) {
    if (columns.values.front() >= row.fields.size()) continue;
    const std::string& field = row.fields[columns.values.front()];
    const std::optional<double> value = io::parse_value(field);
    words += !value ? 1 : 0;
    numbers += value && io::is_number(field) ? 1 : 0;
  }
  if (columns.values.size() == 1 && words > numbers) return TensorValues::kClassNames;
  return name == "y" ? TensorValues::kLabels : TensorValues::kOthers;
}

std::string describe(const io::TextTable& table, const TensorColumns& columns) {
  const std::vector<std::size_t>& values = columns.values;
  const std::string last = io::column_label(table, values.back());
  return fmt::format(
      "{}; {}{}", table.description(),
      columns.id ? fmt::format("ids in column {}, ", io::column_label(table, *columns.id)) : "",
      values.size() == 1 ? "values in column " + last
                         : fmt::format("values in {} columns from {} to {}", values.size(),
                                       io::column_label(table, values.front()), last));
}

}  // namespace

void TensorTable::start(const io::TextTable& table, const std::string& picked) {
  header_ = table.header().fields;
  width_ = table.width();
  columns_ = choose_tensor_columns(table, source_, picked);
  values_.emplace(kind_of(table, columns_, source_.name), scratch_);
  say_.note(fmt::format("{}: {}", table.path(), describe(table, columns_)));
}

void TensorTable::add_id(const io::TextTable& table, const io::TableRow& row) {
  const std::string& field = row.fields[*columns_.id];
  if (field.empty()) table.reject_line(row.line, "the id is missing. Fill it in.");
  if (auto* integers = std::get_if<IntegerIds>(&ids_)) {
    if (const auto id = parse_integer_id(field)) return integers->push_back(*id);
    TextIds texts;
    for (const std::int64_t id : *integers) texts.push_back(std::to_string(id));
    ids_ = std::move(texts);
  }
  std::get<TextIds>(ids_).push_back(field);
}

void TensorTable::read(io::InputStream& input, const std::string& picked) {
  io::TextTable table{input, tensor_table_options(source_, picked)};
  if (table.preview().empty()) return;
  const bool is_first = !values_;
  const io::Fields& header = table.header().fields;
  if (is_first) start(table, picked);
  if (table.width() != width_ || (!header.empty() && header != header_)) {
    reject("{} has other columns than the file before it. Give them all the same.", table.path());
  }
  for (io::TableRow row; table.next(row);) {
    if (io::filled_width(row.fields) > width_) {
      table.reject_line(row.line, "it has more values than the first rows. Give them a header.");
    }
    if (columns_.id) add_id(table, row);
    for (const std::size_t column : columns_.values) {
      if (const auto fault = values_->add(row.fields[column])) table.reject_line(row.line, *fault);
    }
  }
  if (std::holds_alternative<TextIds>(ids_)) table.check_comments();
  if (is_first && table.first_row_in_doubt() && values_->first_name_is_alone()) {
    const io::TableRow& first = table.preview().front();
    table.reject_line(
        first.line,
        fmt::format("{0} may be a header or a class.\nPass --header {1}=yes or --header {1}=no.",
                    io::shown(first.fields[columns_.values.front()]), source_.name));
  }
}

TensorInput TensorTable::finish() && {
  if (!values_) reject("{} holds no rows. Check the file.", source_.path);
  shard::Classes classes = values_->number_classes(source_.path, say_);
  return {source_, std::move(*values_).finish(source_.path, columns_.values.size(), say_),
          columns_.id ? std::optional{std::move(ids_)} : std::nullopt, std::move(classes)};
}

}  // namespace farhop::partition
