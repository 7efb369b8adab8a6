// What the names of files and columns suggest.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace farhop::partition {

// "invoice_line_id" for "InvoiceLineId". It can name a type or a tensor, and is never empty.
std::string snake_case(std::string_view name);
// The same without a word for an id: "invoice_line". Empty for a name that is only such a word.
std::string key_stem(std::string_view name);
// Such as "user_id", "UserID" and "userid", but not "valid".
bool is_named_as_key(std::string_view name);
// Whether `plural` is `singular`, or its plural, in any letter case and punctuation.
bool are_one_noun(std::string_view singular, std::string_view plural);
// Whether one of `words` is among those of the name.
bool has_word(std::string_view name, std::initializer_list<std::string_view> words);
// `name`, or else name_2 and so on, which it adds to `taken`.
std::string unused_name(const std::string& name, std::set<std::string>& taken);

}  // namespace farhop::partition
