#include "farhop/io/nested_fields.hpp"

#include <algorithm>

#include "farhop/io/field.hpp"
#include "farhop/io/lines.hpp"

namespace farhop::io {
namespace {

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

// Takes the text up to the first `end` that is outside quotes and brackets.
std::string_view take_until(std::string_view& text, char end) {
  std::size_t at = 0;
  while (at < text.size() && text[at] != end) {
    if (text[at] == '\'' || text[at] == '"') {
      at = std::min(text.find(text[at], at + 1), text.size());
    } else if (opens_bracket(text[at])) {
      const std::size_t length = group_length(text.substr(at));
      at = length != 0 ? at + length - 1 : text.size();
    }
    ++at;
  }
  const std::string_view taken = text.substr(0, at);
  text.remove_prefix(std::min(at + 1, text.size()));
  return trimmed(taken);
}

// NumPy prints its scalars as np.float64(0.5).
std::string_view bare_value(std::string_view text) {
  const std::size_t open = text.find('(');
  if (text.starts_with("np.") && open != std::string_view::npos) {
    text = within_brackets(text.substr(open)).value_or(text);
  }
  return unquoted(text);
}

}  // namespace

std::size_t group_length(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (opens_bracket(text[at])) ++depth;
    if (closes_bracket(text[at]) && --depth == 0) return at + 1;
  }
  return 0;
}

std::optional<std::string_view> within_brackets(std::string_view text) {
  text = trimmed(text);
  if (text.ends_with(',')) text.remove_suffix(1);
  if (!(text.starts_with('(') || text.starts_with('[')) || group_length(text) != text.size()) {
    return std::nullopt;
  }
  return text.substr(1, text.size() - 2);
}

std::string_view unquoted(std::string_view text) {
  const bool quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

bool split_list(std::string_view field, char separator, std::vector<std::string>& items) {
  std::string list{within_brackets(field).value_or(field)};
  std::ranges::replace(list, '\n', ' ');  // NumPy wraps long arrays
  return FieldSplitter{separator}.split(list, items);
}

std::optional<char> list_separator(std::string_view field) {
  const auto is_item = [](const std::string& item) { return !item.empty() && parse_value(item); };
  std::vector<std::string> items;
  for (const char separator : {',', ';', '|', ':', ' '}) {
    if (split_list(field, separator, items) && items.size() > 1 &&
        std::ranges::all_of(items, is_item)) {
      return separator;
    }
  }
  const bool is_one_item = field.starts_with('[') && is_number(within_brackets(field).value_or(""));
  return is_one_item ? std::optional{','} : std::nullopt;
}

std::optional<std::vector<Attribute>> attributes_in(std::string_view field) {
  if (!field.starts_with('{') || !field.ends_with('}')) return std::nullopt;
  std::vector<Attribute> attributes;
  for (std::string_view rest = trimmed(field.substr(1, field.size() - 2)); !rest.empty();) {
    std::string_view entry = take_until(rest, ',');
    const std::string_view key = take_until(entry, ':');
    if (entry.empty()) return std::nullopt;
    attributes.push_back({unquoted(key), bare_value(trimmed(entry))});
  }
  return attributes;
}

}  // namespace farhop::io
