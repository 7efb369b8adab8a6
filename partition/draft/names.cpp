#include "partition/draft/names.hpp"

#include <algorithm>
#include <cctype>

#include "farhop/core/fail.hpp"
#include "farhop/io/field.hpp"

namespace farhop::partition {
namespace {

constexpr std::size_t kLongestName = 48;

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

}  // namespace

std::string snake_case(std::string_view name) {
  std::string snake;
  for (std::size_t i = 0; i < name.size() && snake.size() < kLongestName; ++i) {
    const auto c = static_cast<unsigned char>(name[i]);
    const bool is_kept = c < 0x80 && std::isalnum(c) != 0;
    const bool starts_word = is_upper(name[i]) && i > 0 && !is_upper(name[i - 1]);
    const bool ends_acronym =
        is_upper(name[i]) && i + 2 < name.size() && is_lower(name[i + 1]) && is_lower(name[i + 2]);
    if ((!is_kept || starts_word || ends_acronym) && !snake.empty() && snake.back() != '_')
      snake += '_';
    if (is_kept) snake += static_cast<char>(std::tolower(c));
  }
  if (snake.ends_with('_')) snake.pop_back();
  return snake.empty() ? "unnamed" : snake;
}

std::string key_stem(std::string_view name) {
  std::string snake = snake_case(name);
  if (snake == "id" || snake == "key") return "";
  for (const std::string_view ending : {"_id", "_key", "_uuid"}) {
    if (snake.ends_with(ending)) return snake.substr(0, snake.size() - ending.size());
  }
  if (snake.starts_with("id_")) return snake.substr(3);
  const bool is_word = has_word(snake, {"valid", "invalid", "prepaid", "unpaid", "liquid", "hybrid",
                                        "android", "solid", "rapid", "lipid", "fluid", "covid"});
  if (snake.size() < 5 || !snake.ends_with("id") || is_word) return snake;
  return snake_case(snake.substr(0, snake.size() - 2));
}

bool is_named_as_key(std::string_view name) {
  return key_stem(name) != snake_case(name) && !has_word(name, {"paid", "grid", "bid"});
}

bool are_one_noun(std::string_view singular, std::string_view plural) {
  const std::string one = io::plain_name(singular);
  const std::string many = io::plain_name(plural);
  return !one.empty() && (many == one || many == one + "s" || many == one + "es" ||
                          (one.ends_with('y') && many == one.substr(0, one.size() - 1) + "ies") ||
                          (one == "person" && many == "people"));
}

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string padded = "_" + snake_case(name) + "_";
  return std::ranges::any_of(words, [&](std::string_view word) {
    return padded.find(fmt::format("_{}_", word)) != std::string::npos ||
           padded.find(fmt::format("_{}s_", word)) != std::string::npos;
  });
}

std::string unused_name(const std::string& name, std::set<std::string>& taken) {
  std::string free = name;
  for (int number = 2; !taken.insert(free).second; ++number)
    free = fmt::format("{}_{}", name, number);
  return free;
}

}  // namespace farhop::partition
