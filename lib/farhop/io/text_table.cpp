#include "farhop/io/text_table.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/field.hpp"

namespace farhop::io {
namespace {

constexpr std::size_t kPreviewLines = 64;
constexpr std::size_t kMostTitleRows = 8;

struct Delimiter {
  char symbol;
  std::string_view name;
};
// By precedence: a table that has semicolons may also have decimal commas.
constexpr std::array<Delimiter, 5> kDelimiters{
    {{'\t', "tab"}, {';', "semicolon"}, {',', "comma"}, {'|', "bar"}, {' ', "space"}}};

// Also with a decimal comma.
bool is_decimal(std::string_view field) {
  return is_number(field) || (field.find(',') != std::string_view::npos && parse_value(field));
}

bool has_number(const Fields& fields) { return std::ranges::any_of(fields, is_decimal); }

char choose_delimiter(std::span<const Line> lines, bool free_text) {
  const auto lines_split = [&](char delimiter, bool into_numbers) {
    const FieldSplitter splitter{delimiter};
    Fields fields;
    return std::ranges::count_if(lines, [&](const Line& line) {
      return splitter.split(line.text, fields) && fields.size() > 1 &&
             (!into_numbers || (is_number(fields[0]) && is_number(fields[1])));
    });
  };
  // Numbers with blanks between them settle it, whatever later columns hold.
  if (!free_text && lines_split(' ', true) > lines_split('\t', false) &&
      2 * lines_split(' ', true) >= std::ssize(lines)) {
    return ' ';
  }
  // A title may split in any way, so the lower half of the lines decides.
  lines = lines.subspan(lines.size() / 2);
  for (const Delimiter& delimiter : std::span{kDelimiters}.first(kDelimiters.size() - 1)) {
    if (2 * lines_split(delimiter.symbol, false) > std::ssize(lines)) return delimiter.symbol;
  }
  return !free_text && lines_split(' ', false) > lines_split(',', false) ? ' ' : ',';
}

// As in "alice bob 0,5".
bool may_have_decimal_commas(std::span<const Line> lines) {
  const auto is_digit = [](char symbol) { return symbol >= '0' && symbol <= '9'; };
  bool has_comma = false;
  for (const Line& line : lines) {
    const std::string& text = line.text;
    for (std::size_t at = text.find(','); at != std::string::npos; at = text.find(',', at + 1)) {
      if (std::ranges::count(text.substr(0, at), ' ') < 2) return false;
      if (!is_digit(text[at - 1]) || !is_digit(text[at + 1])) return false;
      has_comma = true;
    }
  }
  return has_comma;
}

// As in "src -> dst" and "source to target".
bool joins_names(const std::string& word) {
  return !word.empty() && (plain_name(word).empty() || plain_name(word) == "to");
}

// One of the rows that have the most common number of fields.
const Fields& typical_row(std::span<const TableRow> rows) {
  std::map<std::size_t, std::size_t> counts;
  const Fields* typical = &rows.front().fields;
  for (const TableRow& row : rows) {
    const std::size_t count = ++counts[row.fields.size()];
    if (count >= counts[typical->size()]) typical = &row.fields;
  }
  return *typical;
}

bool fits(const Fields& fields, const Fields& pattern) {
  return filled_width(fields) <= pattern.size() && fields.size() >= filled_width(pattern);
}

// pandas leaves the index unnamed, and numbers any columns that have no names.
bool is_indexed_header(const Fields& fields) {
  if (fields.size() < 2 || !(fields[0].empty() || fields[0] == "Unnamed: 0")) return false;
  for (std::size_t i = 1; i < fields.size(); ++i) {
    if (is_number(fields[i]) && fields[i] != std::to_string(i - 1)) return false;
  }
  return true;
}

bool is_words_above_numbers(std::span<const TableRow> rows) {
  const Fields& first = rows.front().fields;
  if (rows.size() < 2 || has_number(first)) return false;
  for (std::size_t column = 0; column < first.size(); ++column) {
    const auto holds_number = [&](const TableRow& row) {
      return column < row.fields.size() && is_decimal(row.fields[column]);
    };
    const bool named = !first[column].empty() && first[column] != "NA";
    if (named && std::ranges::all_of(rows.subspan(1), holds_number)) return true;
  }
  return false;
}

// The rows above a known header, or else leading words that don't fit the numbers below.
std::size_t count_title_rows(std::span<const TableRow> rows, const TableOptions& options) {
  const Fields& typical = typical_row(rows);
  const auto is_odd = [&](const Fields& fields) {
    return !fits(fields, typical) || (filled_width(fields) == 1 && filled_width(typical) > 1);
  };
  const std::size_t most = std::min(kMostTitleRows, rows.size() - 1);
  for (std::size_t count = 0; count <= most && options.header != false; ++count) {
    const Fields& fields = rows[count].fields;
    const bool header_follows = count < most && options.is_header(rows[count + 1].fields);
    if ((options.is_header(fields) && !header_follows) || is_indexed_header(fields)) return count;
    const bool is_title = is_odd(fields) || (has_number(typical) && !options.free_text);
    if (!is_title || std::ranges::all_of(fields, is_decimal)) break;
    if (is_decimal(fields[0]) && !is_odd(fields)) break;
  }
  std::size_t count = 0;
  while (count < most && has_number(typical) && is_odd(rows[count].fields) &&
         !is_decimal(rows[count].fields[0])) {
    ++count;
  }
  return count;
}

}  // namespace

char delimiter_named(std::string_view given) {
  if (given == "\\t") return '\t';
  for (const auto& [symbol, name] : kDelimiters) {
    if (plain_name(given) == name) return symbol;
  }
  if (given.size() != 1 || std::isalnum(static_cast<unsigned char>(given[0])) != 0 ||
      given.find_first_of("\"\r\n") == 0) {
    reject("--delimiter takes tab, semicolon, comma, bar, space or one symbol, not {}.",
           shown(given));
  }
  return given[0];
}

std::size_t filled_width(const Fields& fields) {
  std::size_t width = fields.size();
  while (width > 0 && fields[width - 1].empty()) --width;
  return width;
}

TextTable::TextTable(InputStream& input, TableOptions options)
    : path_{input.path()}, options_{std::move(options)}, lines_{input} {
  std::vector<Line> head;
  std::vector<Line> comments;
  for (Line line; head.size() < kPreviewLines && lines_.next(line);) {
    if (line.is_comment() && plain_name(line.text).starts_with("matrixmarket")) {
      reject_line(line.number,
                  "this is a Matrix Market banner, which may only start a file of edges.\n"
                  "Save a tensor as a table or a .npy file.");
    }
    if (line.text.find_first_not_of(",; \t") == std::string::npos) continue;
    (line.is_comment() ? comments : head).push_back(line);
  }
  splitter_.emplace(options_.delimiter.value_or(choose_delimiter(head, options_.free_text)));
  if (!options_.delimiter && !options_.free_text && delimiter() == ',' &&
      may_have_decimal_commas(head)) {
    reject("the commas in {} may part columns or mark decimals. Pass --delimiter comma or space.",
           path_);
  }
  for (const Line& line : head) {
    TableRow row{line.number};
    if (!splitter_->split(line.text, row.fields)) reject_quotes(line.number);
    if (filled_width(row.fields) != 0) preview_.push_back(std::move(row));
  }
  if (!preview_.empty()) find_header(comments);
  // A header in a comment may name columns that the first row leaves empty.
  width_ = std::max(filled_width(pattern_.fields), filled_width(header_.fields));
  for (const TableRow& row : preview_) {
    width_ = std::clamp(filled_width(row.fields), width_, pattern_.fields.size());
  }
  for (const Line& comment : comments) {
    if (comment.number > header_.line) note_comment(comment);
  }
}

void TextTable::find_header(std::span<const Line> comments) {
  title_rows_ = count_title_rows(preview_, options_);
  preview_.erase(preview_.begin(), preview_.begin() + static_cast<std::ptrdiff_t>(title_rows_));
  pattern_ = preview_.front();
  if (options_.header.value_or(options_.is_header(pattern_.fields) ||
                               is_indexed_header(pattern_.fields) ||
                               (!options_.free_text && is_words_above_numbers(preview_)))) {
    header_ = pattern_;
    preview_.erase(preview_.begin());
    return;
  }
  // np.savetxt and SNAP put the header in a comment.
  for (const Line& comment : comments) {
    if (comment.number > pattern_.line || options_.header == false) break;
    const std::string text = comment.text.substr(1);
    for (const char delimiter : {splitter_->delimiter(), ',', ' '}) {
      Fields names;
      if (!FieldSplitter{delimiter}.split(text, names)) continue;
      if (names.size() > 2 && joins_names(names[1]) && options_.is_header({names[0], names[2]})) {
        names.erase(names.begin() + 1);
        names.resize(std::max(names.size(), pattern_.fields.size()));
      }
      if (names.size() == pattern_.fields.size() && options_.is_header(names)) {
        header_ = {comment.number, std::move(names)};
      }
    }
  }
}

bool TextTable::has_index_column() const { return is_indexed_header(header_.fields); }

bool TextTable::first_row_in_doubt() const {
  if (options_.header || header_.line != 0 || preview_.empty()) return false;
  const Fields& first = preview_.front().fields;
  return !has_number(first) ||
         (preview_.size() > 1 &&
          !std::ranges::equal(first, preview_[1].fields, {}, is_decimal, is_decimal));
}

bool TextTable::first_row_counts_columns() const {
  for (std::size_t column = 0; column < width_; ++column) {
    if (pattern_.fields[column] != std::to_string(column)) return false;
  }
  return width_ > 1;
}

std::string TextTable::description() const {
  const auto* known = std::ranges::find(kDelimiters, delimiter(), &Delimiter::symbol);
  return fmt::format(
      "{}-separated text with {}{}",
      known != kDelimiters.end() ? std::string{known->name} : shown(std::string(1, delimiter())),
      title_rows_ != 0 ? "a title and " : "",
      header_.line != 0 ? fmt::format("a header on line {}", header_.line) : "no header");
}

bool TextTable::next_unchecked(TableRow& row) {
  if (previewed_ < preview_.size()) {
    row = preview_[previewed_++];
    return true;
  }
  while (lines_.next(line_)) {
    if (line_.is_comment()) {
      note_comment(line_);
      continue;
    }
    row.line = line_.number;
    if (!splitter_->split(line_.text, row.fields)) reject_quotes(row.line);
    if (filled_width(row.fields) != 0) return true;
  }
  return false;
}

bool TextTable::next(TableRow& row) {
  if (!next_unchecked(row)) return false;
  if (row.fields.size() != pattern_.fields.size() && !fits(row.fields, pattern_.fields)) {
    reject_line(
        row.line,
        fmt::format("it has {}, but line {} has {}.\nGive every row the same columns and "
                    "delimiter, or start a line with # to leave it out.",
                    counted(row.fields.size(), "field"), pattern_.line, pattern_.fields.size()));
  }
  if (row.fields == header_.fields && !options_.header) {
    reject_line(row.line,
                fmt::format("it repeats the header of line {}. Remove it.", header_.line));
  }
  if (row.fields.size() < width_) row.fields.resize(width_);
  return true;
}

bool TextTable::next_plain(IntegerRows& rows) {
  return previewed_ == preview_.size() &&
         rows.read(lines_, splitter_->delimiter(), pattern_.fields.size());
}

// "#tag,#other" may be two hashtags, where "# a remark" is not.
void TextTable::note_comment(const Line& comment) {
  if (doubtful_comment_ || std::isspace(static_cast<unsigned char>(comment.text[1])) != 0 ||
      comment.text.find_first_not_of("#%") == std::string::npos) {
    return;
  }
  Fields fields;
  if (splitter_->split(comment.text, fields) &&
      (pattern_.fields.empty() || fields.size() == pattern_.fields.size())) {
    doubtful_comment_ = comment;
  }
}

void TextTable::check_comments() const {
  if (!doubtful_comment_) return;
  reject_line(doubtful_comment_->number,
              fmt::format("{} may be a comment or may hold text ids.\n"
                          "Put such an id in double quotes, or a space after a comment's {}.",
                          shown(doubtful_comment_->text), doubtful_comment_->text[0]));
}

void TextTable::reject_line(std::uint64_t line, std::string_view message) const {
  reject("{}, line {}: {}", path_, line, message);
}

void TextTable::reject_quotes(std::uint64_t line) const {
  reject_line(line, "a quote is misplaced. Quote a whole field, and double any quote within it.");
}

}  // namespace farhop::io
