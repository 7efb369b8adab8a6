#include "partition/input/number_lines.hpp"

#include <algorithm>

#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/field.hpp"

namespace farhop::partition {

bool NumberLines::next() {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  do {
    if (!lines_.next_as_is(line_)) return false;
    words_.clear();
    const auto end = line_.text.cend();
    for (auto at = line_.text.cbegin(); (at = std::find_if_not(at, end, is_blank)) != end;) {
      const auto start = std::exchange(at, std::find_if(at, end, is_blank));
      words_.emplace_back(start, at);
    }
  } while (!words_.empty() && (words_[0].starts_with('%') || words_[0].starts_with('#')));
  return true;
}

bool NumberLines::next_filled() {
  while (next()) {
    if (!words_.empty()) return true;
  }
  return false;
}

std::uint64_t NumberLines::count(std::size_t i) const {
  const std::string_view word = words_[i];
  const std::int64_t number = parse_exactly<std::int64_t>(word).value_or(-1);
  if (number < 0) {
    reject(fmt::format("{} is no whole number from 0 to 2^63", io::shown(word)));
  }
  return number;
}

NodeId NumberLines::node(std::size_t i, std::uint64_t nodes) const {
  const std::uint64_t number = count(i);
  if (number == 0 || number > nodes) {
    reject(fmt::format("node {} is not among the nodes 1 to {}", number, nodes));
  }
  return static_cast<NodeId>(number - 1);
}

float NumberLines::value(std::size_t i) const {
  const std::optional<double> number = io::parse_number(words_[i]);
  if (!number) reject(fmt::format("{} is no number", io::shown(words_[i])));
  return static_cast<float>(*number);
}

void NumberLines::reject(std::string_view cause) const {
  farhop::reject("{}, line {}: {}.\n{}", path_, lines_.lines_read(), cause, cure_);
}

}  // namespace farhop::partition
