#include "farhop/model/description.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cctype>

#include "farhop/core/fail.hpp"

namespace farhop::model {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, [&](char letter) { return letter == separator; });
  for (std::string& part : parts) boost::trim(part);
  return parts;
}

}  // namespace

Description parse_description(std::string_view text, std::string_view origin, Limits limits) {
  if (text.size() > limits.kibibytes << 10) {
    reject("{} is longer than the limit of {} KiB.", origin, limits.kibibytes);
  }
  Description description;
  for (const std::string& item : split(text, ',')) {
    if (item.empty()) continue;
    const std::vector<std::string> words = split(item, ':');
    if (std::ranges::any_of(words, &std::string::empty)) {
      reject("{}: '{}' has nothing on one side of a colon. Write NAME or NAME:OPTION=VALUE.",
             origin, item);
    }
    description.push_back({words.front(), {words.begin() + 1, words.end()}});
  }
  if (description.empty() || description.size() > limits.items) {
    reject("{} must list 1 to {} layers, such as conv1,relu,conv2.", origin, limits.items);
  }
  return description;
}

std::string to_text(const Item& item) {
  std::string text = item.name;
  for (const std::string& argument : item.arguments) text += ':' + argument;
  return text;
}

std::string to_text(const Description& description) {
  std::vector<std::string> items(description.size());
  std::ranges::transform(description, items.begin(),
                         [](const Item& item) { return to_text(item); });
  return fmt::format("{}", fmt::join(items, ","));
}

std::string folded(std::string_view word) {
  std::string result;
  for (const unsigned char letter : word) {
    if (letter != '_') result += static_cast<char>(std::tolower(letter));
  }
  return result;
}

}  // namespace farhop::model
