#include "farhop/io/parquet_table.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>

#include "farhop/core/fail.hpp"
#include "farhop/io/field.hpp"

namespace farhop::io {
namespace {

using Json = nlohmann::json;

// Hive writes %2F for a slash, and so on.
std::string unescaped(std::string_view name) {
  std::string text;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const char* const digits = &name[at] + 1;
    unsigned char byte = 0;
    const bool is_escape = name[at] == '%' && at + 2 < name.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    text += is_escape ? static_cast<char>(byte) : name[at];
    if (is_escape) at += 2;
  }
  return text;
}

// The levels of the frame's index: the name of a stored column, or a range that stands for one.
Json index_levels(const parquet::Reader& reader) {
  Json frame = Json::parse(reader.metadata("pandas"), nullptr, /*allow_exceptions=*/false);
  const bool has_index = frame.is_object() && frame["index_columns"].is_array();
  return has_index ? std::move(frame["index_columns"]) : Json::array();
}

struct Range {
  std::string name;
  std::int64_t start = 0;
  std::int64_t step = 1;
};

// Nothing if the range only numbers the rows, or describes another table, as it does in a file
// that was written piece by piece.
std::optional<Range> telling_range(Json& level, std::uint64_t rows) {
  if (!level.is_object() || !level["start"].is_number_integer() ||
      !level["stop"].is_number_integer() || !level["step"].is_number_integer()) {
    return std::nullopt;
  }
  const Json& name = level["name"];
  Range range{name.is_string() ? name.get<std::string>()
              : name.is_null() ? ""
                               : name.dump(),
              level["start"], level["step"]};
  const auto is_within = [&](std::uint64_t row) {
    const auto value = range.start + static_cast<__int128>(range.step) * row;
    const auto stop = level["stop"].get<std::int64_t>();
    return range.step > 0 ? value < stop : value > stop;
  };
  if (rows == 0 || !is_within(rows - 1) || is_within(rows)) return std::nullopt;
  // The slices of a frame count on from any row, while a count from 1 was made on purpose.
  if (range.name.empty() && range.step == 1 && range.start != 1) return std::nullopt;
  return range;
}

}  // namespace

// Text may start with the same word. In Parquet a structure of Thrift's follows it.
bool is_parquet(InputStream& input) {
  const std::string_view start = input.start();
  return start.starts_with("PAR1\x15") ||
         (start.starts_with("PAR1") && start.find('\0') != std::string_view::npos);
}

ParquetTable::ParquetTable(InputStream& input) {
  input.require_plain_file();
  reader_ = parquet::open(input.path());
  for (const parquet::Column& column : reader_->columns()) {
    columns_.push_back({column, columns_.size()});
  }
  put_index_first();
  add_folder_columns(input);
  if (columns_.empty()) reject("{} has no columns. Check the file.", input.path());
  start();
}

void ParquetTable::put_index_first() {
  std::ptrdiff_t placed = 0;
  for (Json& level : index_levels(*reader_)) {
    const auto rest = columns_.begin() + placed;
    if (const auto range = telling_range(level, reader_->rows())) {
      const auto value = [range](std::uint64_t row) {
        return std::to_string(static_cast<std::int64_t>(range->start + range->step * row));
      };
      columns_.insert(rest, {{range->name}, std::nullopt, value});
      ++placed;
    } else if (level.is_string()) {
      const auto found =
          std::ranges::find(rest, columns_.end(), level.get<std::string>(), &Column::name);
      if (found == columns_.end()) continue;
      std::rotate(rest, found, found + 1);
      ++placed;
    }
  }
  // Spark keeps such a column, but not pandas' note of it.
  const auto unnamed = std::ranges::find_if(columns_, [](const Column& column) {
    return column.name == "__index_level_0__" || column.name == "__null_dask_index__";
  });
  if (unnamed != columns_.end()) {
    unnamed->name.clear();
    std::rotate(columns_.begin(), unnamed, unnamed + 1);
  }
  has_unnamed_index_ =
      columns_.size() > 1 && (columns_[0].name.empty() || columns_[0].name == "Unnamed: 0");
}

void ParquetTable::add_folder_columns(const InputStream& input) {
  const Path parent = input.path().parent_path();
  const Path named = input.folder().empty() ? parent : (input.folder() / "").parent_path();
  if (named.filename().native().find('=') != std::string::npos) {
    about_folders_ = fmt::format(" (for a column from the name {}, give the folder above that)",
                                 shown(named.filename().native()));
  }
  for (const Path& folder : parent.lexically_relative(named)) {
    const std::string_view name = folder.native();
    const std::size_t sign = name.find('=');
    if (sign == std::string_view::npos) continue;
    const std::string key = unescaped(name.substr(0, sign));
    if (std::ranges::count(columns_, key, &Column::name) != 0) continue;
    std::string value = unescaped(name.substr(sign + 1));
    if (value == "__HIVE_DEFAULT_PARTITION__") value.clear();
    columns_.push_back({{key}, std::nullopt, [value](std::uint64_t) { return value; }});
    ++folder_columns_;
    about_folders_ += fmt::format(", with column {} from a folder's name", shown(key));
  }
}

Fields ParquetTable::names() const {
  Fields names(columns_.size());
  std::ranges::transform(columns_, names.begin(), &Column::name);
  return names;
}

std::string ParquetTable::description() const { return "Parquet" + about_folders_; }

void ParquetTable::start() {
  std::vector<std::size_t> stored;
  for (const Column& column : columns_) {
    if (column.is_read && column.stored) stored.push_back(*column.stored);
  }
  std::ranges::sort(stored);
  reader_->start(stored);
  batch_start_ = batch_end_ = 0;
}

void ParquetTable::read_only(std::span<const std::size_t> columns) {
  bool changed = false;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const bool is_read = std::ranges::count(columns, index) != 0;
    changed |= std::exchange(columns_[index].is_read, is_read) != is_read;
  }
  if (changed) start();
}

bool ParquetTable::reach_next_row() {
  while (next_row_ >= batch_end_) {
    const std::size_t rows = reader_->next_batch();
    if (rows == 0) return false;
    batch_start_ = std::exchange(batch_end_, batch_end_ + rows);
  }
  return true;
}

bool ParquetTable::next(TableRow& row) {
  if (!reach_next_row()) return false;
  row.fields.resize(columns_.size());
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Column& column = columns_[index];
    std::string& field = row.fields[index];
    if (!column.is_read) {
      field.clear();
    } else if (column.stored) {
      reader_->print(*column.stored, next_row_ - batch_start_, field);
    } else {
      field = column.value(next_row_);
    }
  }
  row.line = ++next_row_;
  return true;
}

bool ParquetTable::next_plain(IntegerRows& rows) {
  if (!reach_next_row()) return false;
  for (const std::size_t end : {0, 1}) {
    const Column& column = columns_[rows.columns()[end]];
    if (!column.stored || !column.is_read || !reader_->integers(*column.stored, integers_[end])) {
      return false;
    }
  }
  const std::size_t first = next_row_ - batch_start_;
  rows.assign(next_row_ + 1, std::span{integers_[0]}.subspan(first),
              std::span{integers_[1]}.subspan(first));
  next_row_ = batch_end_;
  return true;
}

}  // namespace farhop::io
