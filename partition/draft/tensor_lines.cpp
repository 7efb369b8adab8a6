#include "partition/draft/tensor_lines.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "farhop/core/text.hpp"
#include "farhop/io/field.hpp"
#include "farhop/shard/batch_names.hpp"
#include "partition/draft/names.hpp"
#include "partition/schema/schema_file.hpp"

namespace farhop::partition {
namespace {

constexpr std::size_t kMostCategories = 64;
constexpr std::size_t kMostListWords = 256;
// Unix seconds from 1973 on.
constexpr std::int64_t kLeastTimestamp = 100'000'000;

std::string label_of(const ColumnProfile& column) {
  return column.name.empty() ? fmt::format("column {}", column.index + 1) : io::shown(column.name);
}

// 0 for a column that is no time.
int likeness_to_time(const ColumnProfile& column) {
  const bool is_start = has_word(column.name, {"timestamp", "time", "ts", "created", "creation"});
  if (column.kind == ColumnProfile::kIntegers) {
    const bool is_large = column.values.front() >= kLeastTimestamp;
    const std::string name = snake_case(column.name);
    return name == "timestamp" || name == "time" ||
                   (is_large && (is_start || has_word(name, {"date", "at"})))
               ? 2
               : 0;
  }
  if (column.kind != ColumnProfile::kDates ||
      has_word(column.name, {"birth", "birthdate", "birthday", "born", "dob"}))
    return 0;
  return (is_start ? 3 : 1) + (column.missing == 0 ? 2 : 0);
}

bool is_label(const ColumnProfile& column) {
  return has_word(column.name, {"label", "class", "target"}) || column.name == "y";
}

std::string date_setting(const std::string& pattern) {
  return "date = " + (pattern.empty() ? "true" : toml_string(pattern));
}

std::string separator_setting(char separator) {
  return "separator = " + toml_string(std::string(1, separator));
}

}  // namespace

std::string column_in_toml(const ColumnProfile& column) {
  const bool has_name = !column.name.empty() && column.name != "none";
  return has_name ? toml_string(column.name) : std::to_string(column.index + 1);
}

std::string TensorLines::piece_of(const ColumnProfile& column,
                                  std::vector<std::string> settings) const {
  if (settings.empty() && origin_.empty()) return column_in_toml(column);
  const auto is_fill = [](const std::string& setting) { return setting.starts_with("fill"); };
  // Another table need not have a row for every node.
  if (!origin_.empty() && std::ranges::none_of(settings, is_fill))
    settings.emplace_back("fill = \"\"");
  settings.insert(settings.begin(), origin_ + "column = " + column_in_toml(column));
  return fmt::format("{{ {} }}", fmt::join(settings, ", "));
}

void TensorLines::add_tensor(const std::string& name, const std::string& piece,
                             const std::string& remark) {
  const std::string free =
      unused_name(shard::is_batch_array(name) ? name + "_value" : name, names_);
  tensors_ +=
      fmt::format("tensors.{} = {}{}{}\n", free, piece, remark.empty() ? "" : "  # ", remark);
}

void TensorLines::add_feature(const ColumnProfile& column, std::vector<std::string> settings,
                              const std::string& remark) {
  const std::string piece = piece_of(column, std::move(settings));
  if (of_nodes_) {
    features_ += fmt::format("  {},{}{}\n", piece, remark.empty() ? "" : "  # ", remark);
  } else {
    add_tensor(
        column.name.empty() ? fmt::format("column_{}", column.index + 1) : snake_case(column.name),
        piece, remark);
  }
}

void TensorLines::leave_out(const ColumnProfile& column, const std::string& reason) {
  left_out_ += fmt::format("# Left out: {}, {}.\n", label_of(column), reason);
}

void TensorLines::add_time(const ColumnProfile& column) {
  std::vector<std::string> settings;
  if (column.kind == ColumnProfile::kDates)
    settings.push_back(date_setting(column.date_patterns.front()));
  if (column.missing == 0) {
    return add_tensor("time", piece_of(column, settings), "guess: when the row came to be");
  }
  settings.emplace_back(column.kind == ColumnProfile::kDates ? "fill = \"9999-01-01\""
                                                             : "fill = 9223372036854775807");
  add_tensor("time", piece_of(column, settings),
             fmt::format("guess; the fill hides {} without one from every seed",
                         counted(column.missing, "row")));
}

void TensorLines::add_column(const ColumnProfile& column, const TableProfile& table) {
  const std::size_t distinct = column.values.size();
  const std::string categories = "guess: " + counted(distinct, "category", "categories");
  const bool may_lack = column.missing != 0 || !origin_.empty();
  const std::vector<std::string> fill(may_lack ? 1 : 0, "fill = 0");
  if (column.kind == ColumnProfile::kEmpty) return leave_out(column, "which has no values");
  if (of_nodes_ && is_label(column) && !names_.contains("y") &&
      (column.may_be_key() || column.kind == ColumnProfile::kNumbers)) {
    std::vector<std::string> settings;
    if (column.kind == ColumnProfile::kWords) settings.emplace_back("encode = \"category\"");
    if (column.kind == ColumnProfile::kIntegers && may_lack) settings.emplace_back("fill = -1");
    return add_tensor("y", piece_of(column, settings), "guess: the labels");
  }
  if (distinct == 1 && column.missing == 0 && table.rows > 1)
    return leave_out(column, "which has one value");
  if (is_named_as_key(column.name))
    return leave_out(column, "which seems to hold ids that join nothing");
  switch (column.kind) {
    case ColumnProfile::kDates: {
      const std::string date = date_setting(column.date_patterns.front());
      return add_feature(column, {date, "encode = \"standardize\""}, "");
    }
    case ColumnProfile::kNumberLists: {
      std::vector<std::string> settings = fill;
      settings.push_back(separator_setting(column.separator.value_or(',')));
      return add_feature(column, settings, "guess: lists of numbers");
    }
    case ColumnProfile::kWordLists: {
      const std::string words = counted(column.distinct_words, "word");
      if (column.distinct_words > kMostListWords)
        return leave_out(column, "which has lists of " + words);
      std::vector<std::string> settings{"encode = \"multi-hot\""};
      if (column.separator) settings.push_back(separator_setting(*column.separator));
      return add_feature(column, settings, "guess: lists of " + words);
    }
    case ColumnProfile::kWords:
      if (distinct > kMostCategories || distinct == column.filled ||
          4 * distinct > 3 * table.rows) {
        return leave_out(column, "which is text with " + counted(distinct, "distinct value"));
      }
      return add_feature(column, {of_nodes_ ? "encode = \"one-hot\"" : "encode = \"category\""},
                         categories);
    default:
      if (!of_nodes_ || column.is_binary()) return add_feature(column, fill, "");
      return add_feature(column, {"encode = \"standardize\""}, "");
  }
}

void TensorLines::add_table(const TableGuess& guess, const std::string& origin) {
  origin_ = origin;
  std::vector<const ColumnProfile*> columns;
  for (const ColumnProfile& column : guess.table->columns) {
    if (guess.is_key(column)) continue;
    const std::vector<std::string>& patterns = column.date_patterns;
    if (column.kind != ColumnProfile::kDates || patterns.size() == 1) {
      columns.push_back(&column);
      continue;
    }
    leave_out(column, patterns.empty()
                          ? "whose dates need a pattern, as in date = \"%m/%d/%Y\""
                          : fmt::format("whose dates fit both {} and {}", date_setting(patterns[0]),
                                        date_setting(patterns[1])));
  }
  const auto time =
      std::ranges::max_element(columns, {}, [](auto* column) { return likeness_to_time(*column); });
  if (origin.empty() && time != columns.end() && likeness_to_time(**time) != 0) {
    add_time(**time);
    columns.erase(time);
  }
  // A short list of names, such as of genres, has nothing else to tell its nodes apart by.
  if (of_nodes_ && origin.empty() && guess.keys.empty() && columns.size() == 1 &&
      columns[0]->kind == ColumnProfile::kWords && guess.table->rows <= kMostCategories &&
      !is_label(*columns[0])) {
    return add_feature(*columns[0], {"encode = \"one-hot\""}, "guess: the names in a short list");
  }
  for (const ColumnProfile* column : columns) add_column(*column, *guess.table);
}

void TensorLines::add_array(const std::string& name, const std::string& file,
                            const std::string& remark) {
  const std::string piece = fmt::format("{{ file = {} }}", file);
  if (name != "x") return add_tensor(name, piece, remark);
  features_ += fmt::format("  {},  # {}\n", piece, remark);
}

std::string TensorLines::text() const {
  return (features_.empty() ? "" : "tensors.x = [\n" + features_ + "]\n") + tensors_ + left_out_;
}

}  // namespace farhop::partition
