#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace farhop::partition {

// What lies within the [ ] or { } of a list as a program prints it. Round brackets are part of a
// word.
std::optional<std::string_view> within_list(std::string_view field);

// The words of a field such as "a|b", or of a list such as ['a', 'b'], which commas part as well.
// They are trimmed, and empty ones are left out.
void split_words(std::string_view field, char separator, std::vector<std::string>& words);

}  // namespace farhop::partition
