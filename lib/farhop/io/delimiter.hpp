// What parts the fields of a text table.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "farhop/io/lines.hpp"

namespace farhop::io {

struct DelimiterClues {
  std::span<const Line> lines;  // the first that aren't comments
  bool keeps_brackets = false;
  bool free_text = false;
  std::function<bool(const std::vector<std::string>&)> is_header;
};

char choose_delimiter(const DelimiterClues& clues);
// As in "alice bob 0,5".
bool may_have_decimal_commas(std::span<const Line> lines);
// The delimiter that the user gave to `option` by its symbol or its name, such as ";" or "tab".
char delimiter_named(std::string_view given, std::string_view option = "--delimiter");
// Its name, or the symbol in quotes.
std::string name_of_delimiter(char delimiter);

}  // namespace farhop::io
