// Numbers as people read and type them.
#pragma once

#include <charconv>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace farhop {

// Receives a line for the user. The library never prints.
using Notify = std::function<void(const std::string&)>;

// "1,234,567"
std::string with_commas(std::uint64_t count);
// "1 node", "2,708 nodes"
std::string counted(std::uint64_t count, std::string_view one, std::string_view many = {});
// "1.5 GiB"
std::string format_bytes(std::uint64_t bytes);
// "0.42 s", "3 min 20 s", "2 h 05 min"
std::string format_seconds(double seconds);
// Reads "2G", "512 MiB", "1.5gb" or plain bytes. Every unit is a power of 1024.
std::optional<std::uint64_t> parse_bytes(std::string_view text);
// The number that is all of `text`.
template <class Number>
std::optional<Number> parse_exactly(std::string_view text) {
  Number value{};
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || rest != text.data() + text.size()) return std::nullopt;
  return value;
}
// The integer that prints as exactly `text`: "007" and "+7" are not integers, so they stay text.
std::optional<std::int64_t> parse_integer_id(std::string_view text);

}  // namespace farhop
