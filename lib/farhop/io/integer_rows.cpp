#include "farhop/io/integer_rows.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "farhop/core/parallel.hpp"

namespace farhop::io {
namespace {

struct Layout {
  std::array<std::size_t, 2> columns;
  char delimiter;
  std::size_t width;

  bool delimits(char c) const { return c == delimiter || (delimiter == ' ' && c == '\t'); }
  bool ends_field(char c) const { return delimits(c) || c == '\n' || c == '\r' || c == '"'; }
};

// The start of the next line, or null if this one isn't plain. A line feed comes before `end`.
const char* parse_row(const char* at, const char* end, Layout layout, IntegerRows::Pair& pair) {
  if (*at != '-' && (*at < '0' || *at > '9')) return nullptr;
  for (std::size_t column = 0; column < layout.width; ++column) {
    if (column != 0 && !layout.delimits(*at++)) return nullptr;
    const char* const start = at;
    if (column == layout.columns[0] || column == layout.columns[1]) {
      std::int64_t value = 0;
      const auto [rest, error] = std::from_chars(start, end, value);
      if (error != std::errc{}) return nullptr;
      if (start[*start == '-' ? 1 : 0] == '0' && rest != start + 1) return nullptr;
      if (column == layout.columns[0]) pair[0] = value;
      if (column == layout.columns[1]) pair[1] = value;
      at = rest;
    } else {
      while (!layout.ends_field(*at)) ++at;
      if (at == start && layout.delimiter == ' ') return nullptr;
    }
  }
  if (*at == '\r') ++at;
  return *at == '\n' ? at + 1 : nullptr;
}

// Returns the number of bytes that were plain rows.
std::size_t parse_rows(std::string_view text, Layout layout, std::vector<IntegerRows::Pair>& out) {
  // Neighbouring vectors share a cache line, so each thread fills one of its own.
  std::vector<IntegerRows::Pair> pairs = std::move(out);
  pairs.clear();
  const char* at = text.begin();
  for (IntegerRows::Pair pair{}; at != text.end(); pairs.push_back(pair)) {
    const char* next = parse_row(at, text.end(), layout, pair);
    if (next == nullptr) break;
    at = next;
  }
  out = std::move(pairs);
  return at - text.begin();
}

}  // namespace

bool IntegerRows::read(LineReader& lines, char delimiter, std::size_t width) {
  if (std::exchange(met_other_line_, false) || std::ranges::max(columns_) >= width) return false;
  const std::string_view text = lines.unread();
  std::array<std::size_t, kPieces + 1> starts{};
  for (std::size_t i = 1; i <= kPieces; ++i) {
    starts[i] = text.substr(0, text.size() * i / kPieces).rfind('\n') + 1;
  }
  std::array<std::size_t, kPieces> parsed{};
  parallel_for(kPieces, threads_, [&](std::size_t i) {
    parsed[i] = parse_rows(text.substr(starts[i], starts[i + 1] - starts[i]),
                           {columns_, delimiter, width}, pieces_[i]);
  });

  first_line_ = lines.lines_read() + 1;
  bool whole = true;
  for (filled_ = 0; filled_ < kPieces && whole; ++filled_) {
    lines.skip(parsed[filled_], pieces_[filled_].size());
    whole = starts[filled_] + parsed[filled_] == starts[filled_ + 1];
  }
  const bool any = lines.lines_read() >= first_line_;
  met_other_line_ = any && !whole;
  return any;
}

void IntegerRows::assign(std::uint64_t first_line, std::span<const std::int64_t> firsts,
                         std::span<const std::int64_t> seconds) {
  first_line_ = first_line;
  filled_ = 1;
  pieces_[0].resize(firsts.size());
  for (std::size_t i = 0; i < firsts.size(); ++i) pieces_[0][i] = {firsts[i], seconds[i]};
}

}  // namespace farhop::io
