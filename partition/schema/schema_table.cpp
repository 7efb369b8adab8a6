#include "partition/schema/schema_table.hpp"

#include <algorithm>

#include "farhop/core/text.hpp"
#include "farhop/io/arrays.hpp"
#include "farhop/io/columns.hpp"
#include "farhop/io/field.hpp"
#include "partition/schema/places.hpp"

namespace farhop::partition {
namespace {

constexpr std::size_t kMostColumnsShown = 30;

std::vector<std::string> names_wanted(const TableSeries& series) {
  std::vector<std::string> names;
  for (const Column& column : series.wanted) {
    if (column.empty() || parse_integer_id(column.name)) continue;
    if (std::ranges::count(names, column.name) == 0) names.push_back(column.name);
  }
  return names;
}

io::InputStream& as_table(io::InputStream& input, const std::string& part) {
  if (io::holds_arrays(input)) {
    reject("{0} holds arrays, which have no named columns.\nGive a tensor as {{ file = \"{1}\" }}.",
           input.path(), input.path().filename());
  }
  if (!part.empty()) {
    reject("{} is a table, so leave out :{}. Its columns are chosen by keys.", input.path(), part);
  }
  return input;
}

io::TableOptions options_for(const TableSeries& series) {
  const std::vector<std::string> names = names_wanted(series);
  const auto has_all = [names](const io::Fields& fields) {
    return std::ranges::all_of(names, [&](const std::string& name) {
      return io::column_called(fields, name).has_value();
    });
  };
  const auto count = std::ranges::count(series.wanted, false, &Column::empty);
  // The one wanted column may be all there is, and its spaces then part nothing.
  return {.is_header = names.empty() ? series.is_header : has_all,
          .header = series.files.header,
          .delimiter = series.files.delimiter,
          .free_text = count == 1 && names.size() == 1};
}

std::string listed(const io::Fields& names) {
  std::string list;
  for (std::size_t i = 0; i < std::min(names.size(), kMostColumnsShown); ++i) {
    list += (i == 0 ? "" : ", ") + io::shown(names[i]);
  }
  return names.size() > kMostColumnsShown ? list + " and more" : list;
}

}  // namespace

SchemaTable::SchemaTable(io::InputStream& input, const std::string& part, TableSeries& series)
    : table_{as_table(input, part), options_for(series)}, names_{table_.header().fields} {
  if (!names_.empty()) {
    series.names = names_;
  } else if (!table_.preview().empty()) {
    const io::Fields& first = table_.preview().front().fields;
    const bool is_other_header = std::ranges::any_of(series.names, [&](const std::string& name) {
      return !io::is_number(name) && io::column_called(first, name) && !name.empty();
    });
    if (first.size() == series.names.size() && !is_other_header) names_ = series.names;
  }
}

std::size_t SchemaTable::find(const Column& column) const {
  const std::optional<std::int64_t> number = parse_integer_id(column.name);
  const bool is_name =
      !number || (column.is_quoted && std::ranges::count(names_, column.name) != 0);
  const std::size_t width = std::max(table_.width(), io::filled_width(names_));
  if (!is_name && *number >= 1 && std::cmp_less_equal(*number, width)) return *number - 1;
  if (const auto found = is_name ? io::column_called(names_, column.name) : std::nullopt) {
    const std::string& name = names_[*found];
    const auto alike = name == column.name
                           ? std::ranges::count(names_, name)
                           : std::ranges::count(names_, io::plain_name(name), io::plain_name);
    if (alike == 1) return *found;
    reject_at(column.place, "{} has {} columns named {}. Give the number of one, from 1.",
              table_.path(), alike, io::shown(column.name));
  }
  if (const auto attribute = table_.attribute_column(column.name)) return *attribute;
  const io::Fields& top = names_.empty() ? table_.preview().front().fields : names_;
  reject_at(column.place, "{} has no column {}.\n{}Its {} {}.{}", table_.path(),
            io::shown(column.name), suggestion(column.name, top),
            names_.empty() ? "first row is" : "columns are", listed(top),
            top.size() == 1 ? " If it has more columns, set delimiter." : "");
}

std::string SchemaTable::name_of(std::size_t column) const {
  const bool is_named = column < names_.size() && !names_[column].empty();
  return is_named && io::is_utf8(names_[column]) ? names_[column] : std::to_string(column + 1);
}

bool SchemaTable::next(io::TableRow& row) {
  if (!table_.next(row)) return false;
  if (row.fields.size() < names_.size()) row.fields.resize(names_.size());
  return true;
}

void SchemaTable::start(std::span<const std::size_t> columns) {
  table_.read_only(columns);
  if (!names_.empty() || !table_.first_row_in_doubt()) return;
  table_.reject_line(
      table_.preview().front().line,
      "it may be a header or a row of values.\nSet header = true or header = false.");
}

void SchemaTable::check_comments() const {
  const auto starts_with_number = [](const io::TableRow& row) {
    return io::is_number(row.fields[0]);
  };
  if (!std::ranges::all_of(table_.preview(), starts_with_number)) table_.check_comments();
}

void question_emptiness(const TableSeries& series, const Place& place, const Messages& say) {
  if (!series.names.empty() || names_wanted(series).empty()) return;
  say.warn(
      fmt::format("{}: {} is empty, and lacks even a header.\nSave it again, or give it its header "
                  "if the type has no rows.",
                  place, describe(series.files)));
}

void for_each_file(const Files& files,
                   const std::function<void(io::InputStream&, const std::string&)>& visit) {
  const std::vector<io::Path>& paths = files.paths;
  for (const io::Selection& file :
       io::select_files(paths.front(), {paths.begin() + 1, paths.end()})) {
    io::InputStream input{file.path, file.folder};
    visit(input, file.part);
  }
}

std::string describe(const Files& files) {
  if (files.paths.size() == 1) return files.paths.front();
  return fmt::format("{} and {} more", files.paths.front(), files.paths.size() - 1);
}

}  // namespace farhop::partition
