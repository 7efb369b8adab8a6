#include "partition/draft/profile.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "farhop/io/columns.hpp"
#include "farhop/io/date.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/nested_fields.hpp"
#include "farhop/io/row_shapes.hpp"
#include "partition/draft/names.hpp"
#include "partition/input/interner.hpp"
#include "partition/schema/column_encoder.hpp"
#include "partition/schema/schema_table.hpp"
#include "partition/schema/word_lists.hpp"

namespace farhop::partition {
namespace {

constexpr std::uint64_t kMostRows = 200'000;
constexpr std::uint64_t kMostFields = 8'000'000;
constexpr std::size_t kMostFractions = 16;
constexpr std::size_t kMostWords = 1024;
constexpr std::array kSeparators{'|', ';', ','};

std::vector<std::string> usual_date_patterns() {
  std::vector<std::string> patterns{""};
  for (const std::string day :
       {"%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y",
        "%d-%b-%Y", "%b %d, %Y", "%m/%d/%y", "%d/%m/%y", "%d.%m.%y"}) {
    for (const char* time : {"", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"}) {
      patterns.push_back(day + time);
    }
  }
  return patterns;
}

class ColumnWatch {
 public:
  void see(const std::string& field);
  void finish(ColumnProfile& column) &&;

 private:
  struct Splits {
    std::uint64_t fields = 0;  // with several words
    Interner<std::string> words;
  };

  void see_words(const std::string& field);
  // The separator under which the fields are lists of a few words.
  std::optional<std::size_t> best_split() const;

  std::uint64_t missing_ = 0;
  std::uint64_t filled_ = 0;
  std::uint64_t integers_ = 0;
  std::uint64_t numbers_ = 0;
  std::uint64_t like_dates_ = 0;
  std::uint64_t number_lists_ = 0;
  std::uint64_t in_brackets_ = 0;
  std::optional<char> list_separator_;
  std::size_t list_length_ = 0;
  Interner<std::int64_t> values_;
  std::vector<std::string> patterns_ = usual_date_patterns();
  std::array<Splits, kSeparators.size()> splits_;
  std::vector<std::string> words_;
};

void ColumnWatch::see(const std::string& field) {
  if (is_missing_value(field)) {
    ++missing_;
    return;
  }
  ++filled_;
  std::optional<std::int64_t> whole = io::parse_whole_id(field);
  const std::optional<double> number = whole ? std::nullopt : io::parse_value(field);
  if (number && !io::is_number(field) && field.find(',') == std::string::npos) {
    whole = std::llround(*number);  // true or false
  }
  // "007" is a code.
  const bool is_code = number && field.find_first_not_of("0123456789") == std::string::npos;
  if (whole || (number && !is_code)) {
    ++numbers_;
    integers_ += whole ? 1 : 0;
  } else {
    see_words(field);
  }
  const bool has_fractions = numbers_ == filled_ && integers_ != numbers_;
  if (has_fractions && values_.size() >= kMostFractions) return;
  values_.intern(whole.value_or(static_cast<std::int64_t>(checksum(field))));
}

void ColumnWatch::see_words(const std::string& field) {
  const std::uint64_t before = filled_ - 1;
  if (like_dates_ == before) {
    std::erase_if(patterns_,
                  [&](const std::string& pattern) { return !io::parse_date(field, pattern); });
    if (!patterns_.empty() || io::looks_like_date(field)) ++like_dates_;
  }
  if (number_lists_ == before) {
    if (before == 0) list_separator_ = io::list_separator(field);
    const auto is_value = [](const std::string& item) { return io::parse_value(item).has_value(); };
    if (list_separator_ && io::split_list(field, *list_separator_, words_)) {
      if (before == 0) list_length_ = words_.size();
      if (words_.size() == list_length_ && std::ranges::all_of(words_, is_value)) ++number_lists_;
    }
  }
  in_brackets_ += within_list(field) ? 1 : 0;
  for (std::size_t i = 0; i < splits_.size(); ++i) {
    if (splits_[i].words.size() > kMostWords) continue;
    split_words(field, kSeparators[i], words_);
    splits_[i].fields += words_.size() > 1 ? 1 : 0;
    for (const std::string& word : words_) splits_[i].words.intern(word);
  }
}

std::optional<std::size_t> ColumnWatch::best_split() const {
  for (std::size_t i = 0; i < splits_.size(); ++i) {
    const std::size_t words = splits_[i].words.size();
    // Commas also stand in names and sentences, whose words seldom come again.
    const bool repeats = kSeparators[i] == ',' ? 2 * words <= values_.size() : words <= filled_ + 8;
    if (words > kMostWords) continue;
    if (in_brackets_ == filled_ || (10 * splits_[i].fields >= filled_ && repeats)) return i;
  }
  return std::nullopt;
}

void ColumnWatch::finish(ColumnProfile& column) && {
  column.missing = missing_;
  column.filled = filled_;
  const std::optional<std::size_t> split = best_split();
  if (filled_ == 0) {
    column.kind = ColumnProfile::kEmpty;
  } else if (numbers_ == filled_) {
    column.kind = integers_ == filled_ ? ColumnProfile::kIntegers : ColumnProfile::kNumbers;
  } else if (like_dates_ == filled_) {
    column.kind = ColumnProfile::kDates;
    column.date_patterns = std::move(patterns_);
  } else if (number_lists_ == filled_) {
    column.kind = ColumnProfile::kNumberLists;
    column.separator = list_separator_;
  } else if (split) {
    column.kind = ColumnProfile::kWordLists;
    if (in_brackets_ != filled_) column.separator = kSeparators[*split];
    column.distinct_words = splits_[*split].words.size();
  } else {
    column.kind = ColumnProfile::kWords;
  }
  column.values = values_.take();
  std::ranges::sort(column.values);
}

// A row of values may be all words too, so this asks for a name that only a column would have.
bool looks_like_header(const io::Fields& fields) {
  const auto is_key = [](const std::string& name) {
    const std::string snake = snake_case(name);
    return name.size() < 40 && (snake == "id" || snake.ends_with("_id") || snake == "userid");
  };
  return !io::has_number(fields) && (io::is_edge_header(fields, {}) ||
                                     (fields.size() > 1 && std::ranges::any_of(fields, is_key)));
}

// A first row that is all words is taken as the header.
std::optional<bool> header_choice(const io::Path& path) {
  io::InputStream input{path};
  const io::TextTable table{input, {.is_header = looks_like_header}};
  if (!table.header().fields.empty() || table.preview().empty()) return std::nullopt;
  const io::Fields& first = table.preview().front().fields;
  return io::has_number(first) ? std::nullopt : std::optional{true};
}

void name_columns(const io::TextTable& table, TableProfile& profile) {
  const io::Fields& names = table.header().fields;
  profile.has_header = !names.empty();
  for (std::size_t index = table.has_index_column() ? 1 : 0; index < table.width(); ++index) {
    const std::string name = index < names.size() ? names[index] : "";
    const bool is_usable =
        std::ranges::count(names, name) == 1 && io::is_utf8(name) && !io::is_number(name);
    profile.columns.push_back({.name = is_usable ? name : "", .index = index});
  }
  if (io::is_edge_header(names, {}) && !table.preview().empty()) {
    try {
      profile.ends = io::choose_edge_columns(table, {});
    } catch (const InputError&) {
      profile.ends.reset();  // the names of keys may still tell
    }
  }
}

}  // namespace

double ColumnProfile::share_in(const ColumnProfile& other) const {
  if (values.empty()) return 0;
  const auto found = std::ranges::count_if(
      values, [&](std::int64_t value) { return std::ranges::binary_search(other.values, value); });
  return static_cast<double>(found) / static_cast<double>(values.size());
}

io::Fields header_of(const io::Path& path) {
  const std::optional<bool> header = header_choice(path);
  io::InputStream input{path};
  return io::TextTable{input, {looks_like_header, header}}.header().fields;
}

TableProfile profile_table(const std::string& name, const std::vector<io::Path>& paths) {
  TableProfile profile{.name = snake_case(name), .paths = paths};
  std::vector<ColumnWatch> watches;
  for_each_file({paths}, [&](io::InputStream& input, const std::string&) {
    if (!profile.is_whole) return;
    const bool is_first = profile.columns.empty();
    const auto header = is_first || profile.has_header ? header_choice(input.path()) : false;
    io::TextTable table{input, {looks_like_header, header}};
    if (is_first) name_columns(table, profile);
    watches.resize(profile.columns.size());
    for (io::TableRow row; profile.is_whole && table.next(row);) {
      for (std::size_t i = 0; i < watches.size(); ++i) {
        const std::size_t index = profile.columns[i].index;
        watches[i].see(index < row.fields.size() ? row.fields[index] : "");
      }
      ++profile.rows;
      profile.is_whole = profile.rows < kMostRows && profile.rows * watches.size() < kMostFields;
    }
  });
  for (std::size_t i = 0; i < watches.size(); ++i) std::move(watches[i]).finish(profile.columns[i]);
  return profile;
}

}  // namespace farhop::partition
