#include "partition/schema/word_lists.hpp"

#include <boost/algorithm/string/trim.hpp>

#include "farhop/io/nested_fields.hpp"

namespace farhop::partition {
namespace {

constexpr std::string_view kBlanks = " \t\n";

// From the quote that `rest` starts with. Within, a quote is doubled or follows a backslash.
std::string take_quoted(std::string_view& rest) {
  const char quote = rest.front();
  std::string word;
  std::size_t at = 1;
  for (; at < rest.size(); ++at) {
    const char next = at + 1 < rest.size() ? rest[at + 1] : '\0';
    const bool escapes =
        rest[at] == '\\' ? next == quote || next == '\\' : rest[at] == quote && next == quote;
    if (!escapes && rest[at] == quote) break;
    word += rest[escapes ? ++at : at];
  }
  rest.remove_prefix(std::min(at + 1, rest.size()));
  return word;
}

}  // namespace

std::optional<std::string_view> within_list(std::string_view field) {
  const bool is_wrapped = (field.starts_with('[') && field.ends_with(']')) ||
                          (field.starts_with('{') && field.ends_with('}'));
  if (!is_wrapped) return std::nullopt;
  // Not "[a]|[b]". A bracket within quotes counts for nothing.
  const bool has_quotes = field[1] == '"' || field[1] == '\'';
  if (!has_quotes && io::group_length(field) != field.size()) return std::nullopt;
  return field.substr(1, field.size() - 2);
}

void split_words(std::string_view field, char separator, std::vector<std::string>& words) {
  const std::optional<std::string_view> list = within_list(field);
  const std::string ends{separator, list ? ',' : separator};
  words.clear();
  for (std::string_view rest = list.value_or(field);;) {
    rest.remove_prefix(std::min(rest.find_first_not_of(kBlanks), rest.size()));
    if (rest.empty()) return;
    std::string word;
    if (list && (rest.front() == '"' || rest.front() == '\'')) {
      word = take_quoted(rest);
    } else {
      word = rest.substr(0, rest.find_first_of(ends));
      rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    }
    boost::trim(word);
    if (!word.empty()) words.push_back(std::move(word));
  }
}

}  // namespace farhop::partition
