#include "partition/schema/places.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <vector>

#include "farhop/io/field.hpp"

namespace farhop::partition {
namespace {

struct Translation {
  std::string_view flag;
  std::string_view key;
  bool takes_value = true;
};

// The longer of two that start alike comes first.
constexpr auto kTranslations = std::to_array<Translation>({
    {"--classes, --date-format and --separator", "date and separator", false},
    {"--src-column", "source"},
    {"--dst-column", "target"},
    {"--id-column", "id"},
    {"--header", "header"},
    {"--delimiter", "delimiter"},
    {"--separator", "separator"},
    {"--date-format", "date"},
    {"--classes", "encode"},
    {"--edges-in", "edges_in"},
    {"--first-id", "first_id"},
    {"--format", "format"},
    {"--fill-missing", "fill", false},
    {"--edge-data", "tensors", false},
    {"--node-data", "tensors of their own", false},
});
// After a flag, these go on with the sentence.
constexpr std::array<std::string_view, 9> kSentenceWords{"and", "or", "with",  "if", "a",
                                                         "is",  "to", "takes", "has"};

// Takes a flag's value from the start of `rest`, if it has one.
std::string take_value(std::string_view& rest, std::string_view flag) {
  if (!rest.starts_with(' ')) return "";
  std::string_view word = rest.substr(1, rest.find_first_of(" \n", 1) - 1);
  if (word.ends_with('.') || word.ends_with(',')) word.remove_suffix(1);
  if (word.empty() || std::ranges::count(kSentenceWords, word) != 0) return "";
  rest.remove_prefix(1 + word.size());
  if (flag == "--classes") return "\"category\"";
  word.remove_prefix(word.find('=') + 1);
  if (word == "yes" || word == "no") return word == "yes" ? "true" : "false";
  return io::is_number(word) || word.starts_with('\'') ? std::string{word}
                                                       : fmt::format("\"{}\"", word);
}

// With a swap of two neighbours as one step.
std::size_t edit_distance(std::string_view one, std::string_view other) {
  std::vector<std::size_t> row(other.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> last = row;
  std::vector<std::size_t> before = row;
  for (std::size_t i = 1; i <= one.size(); ++i) {
    before = std::exchange(last, row);
    row[0] = i;
    for (std::size_t j = 1; j <= other.size(); ++j) {
      row[j] = std::min(
          {last[j] + 1, row[j - 1] + 1, last[j - 1] + (one[i - 1] == other[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1]) {
        row[j] = std::min(row[j], before[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string in_schema_words(std::string_view message) {
  std::string text;
  while (!message.empty()) {
    const auto* found = std::ranges::find_if(
        kTranslations, [&](const Translation& one) { return message.starts_with(one.flag); });
    if (found == kTranslations.end() || (!text.empty() && std::isspace(text.back() & 0xff) == 0)) {
      text += message.front();
      message.remove_prefix(1);
      continue;
    }
    message.remove_prefix(found->flag.size());
    if (text.ends_with("Pass ")) boost::replace_tail(text, 5, "Set ");
    if (text.ends_with("pass ")) boost::replace_tail(text, 5, "set ");
    text += found->key;
    const std::string value = found->takes_value ? take_value(message, found->flag) : "";
    if (!value.empty()) text += " = " + value;
  }
  return text;
}

Messages only_warnings(const Messages& say) {
  return {.warn = [warn = say.warn](const std::string& line) { warn(in_schema_words(line)); }};
}

std::string suggestion(std::string_view given, std::span<const std::string> known) {
  constexpr std::size_t kLongest = 64;
  const std::string wanted = io::plain_name(given.substr(0, kLongest));
  const std::string* best = nullptr;
  std::size_t least = 2 + wanted.size() / 4;
  for (const std::string& name : known) {
    const std::string plain = io::plain_name(name.substr(0, kLongest));
    const bool overlaps = std::min(plain.size(), wanted.size()) >= 3 &&
                          (plain.starts_with(wanted) || wanted.starts_with(plain));
    const std::size_t distance = std::min(edit_distance(wanted, plain), overlaps ? 1 : kLongest);
    if (distance >= least || distance >= wanted.size()) continue;
    least = distance;
    best = &name;
  }
  return best == nullptr ? "" : fmt::format("Did you mean {}? ", io::shown(*best));
}

}  // namespace farhop::partition
