// Fields that hold several values, as programs print lists, tuples and dictionaries.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace farhop::io {

inline bool opens_bracket(char c) { return c == '(' || c == '[' || c == '{'; }
inline bool closes_bracket(char c) { return c == ')' || c == ']' || c == '}'; }
// The length of the bracketed group that `text` starts with, or 0 if it never closes.
std::size_t group_length(std::string_view text);
// What lies within one pair of round or square brackets that hold all of `text`: "(1, 2),".
std::optional<std::string_view> within_brackets(std::string_view text);
// Without the quotes that Python puts around text.
std::string_view unquoted(std::string_view text);

// Splits "0.5, 1" or "[0.5 1]". False if a quote is misplaced.
bool split_list(std::string_view field, char separator, std::vector<std::string>& items);
// The separator under which the field is a list of numbers, if there is one.
std::optional<char> list_separator(std::string_view field);

struct Attribute {
  std::string_view key;
  std::string_view value;
};
// The entries of a dictionary such as {'weight': 10}. Nothing if the field is none.
std::optional<std::vector<Attribute>> attributes_in(std::string_view field);

}  // namespace farhop::io
