#include "farhop/io/lines.hpp"

#include <algorithm>
#include <cstring>

#include "farhop/core/buffer.hpp"
#include "farhop/core/fail.hpp"
#include "farhop/core/text.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/foreign_formats.hpp"
#include "farhop/io/nested_fields.hpp"

namespace farhop::io {
namespace {

constexpr std::size_t kFirstBufferBytes = 1 << 10;
constexpr std::size_t kBufferBytes = 1 << 20;
constexpr std::size_t kLongestLine = 16 << 20;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

bool has_odd_quotes(std::string_view text) { return std::ranges::count(text, '"') % 2 != 0; }

// Takes the field that starts at the quote `at`. Returns where it ends, or null if it never does.
const char* read_quoted(const char* at, const char* end, std::string& field) {
  for (field.clear();; field += '"') {
    const char* quote = std::find(++at, end, '"');
    if (quote == end) return nullptr;
    field.append(at, quote);
    at = quote + 1;
    if (at == end || *at != '"') return at;
  }
}

}  // namespace

bool Line::is_comment() const {
  // A spreadsheet's errors start with # too.
  return (text.starts_with('#') || text.starts_with('%')) &&
         !is_missing_number(std::string_view{text}.substr(0, text.find_first_of(",;| \t")));
}

LineReader::LineReader(InputStream& input) : input_{input}, buffer_(kFirstBufferBytes, '\0') {
  refuse_foreign_binary(input);
  refill();
  if (unread_.starts_with(kByteOrderMark)) unread_.remove_prefix(kByteOrderMark.size());
}

bool LineReader::refill() {
  if (unread_.empty()) read_more();
  return !unread_.empty();
}

void LineReader::read_more() {
  const std::size_t kept = unread_.size();
  if (kept != 0) std::memmove(buffer_.data(), unread_.data(), kept);
  std::size_t size = kept + input_.read(writable_bytes_of(buffer_).subspan(kept));
  // Zeroing the whole buffer would take far longer than reading a small file.
  while (size == buffer_.size() && size < kBufferBytes) {
    buffer_.resize(std::min(4 * size, kBufferBytes));
    size += input_.read(writable_bytes_of(buffer_).subspan(size));
  }
  unread_ = {buffer_.data(), size};
  if (unread_.find('\0') != std::string_view::npos) {
    reject(
        "{} holds NUL bytes, so it is damaged, or in a binary format that farhop doesn't know.\n"
        "Save it as UTF-8 text, or as a .npy file with np.save.",
        input_.path());
  }
}

std::string_view LineReader::unread() {
  if (unread_.size() < kBufferBytes / 2) read_more();
  return unread_;
}

void LineReader::skip(std::size_t bytes, std::uint64_t lines) {
  unread_.remove_prefix(bytes);
  lines_read_ += lines;
}

bool LineReader::append_line(std::string& text) {
  if (!refill()) return false;
  ++lines_read_;
  do {
    const auto* end = std::ranges::find_if(unread_, [](char c) { return c == '\n' || c == '\r'; });
    text.append(unread_.begin(), end - unread_.begin());
    unread_.remove_prefix(end - unread_.begin());
    if (text.size() > kLongestLine) {
      reject("{}, line {}: the line is longer than {}. Put each row on a line of its own.",
             input_.path(), lines_read_, format_bytes(kLongestLine));
    }
  } while (unread_.empty() && refill());
  if (unread_.starts_with('\r')) unread_.remove_prefix(1);
  if (refill() && unread_.starts_with('\n')) unread_.remove_prefix(1);
  return true;
}

bool LineReader::next_as_is(Line& line) {
  line.text.clear();
  line.number = lines_read_ + 1;
  return append_line(line.text);
}

bool LineReader::next(Line& line) {
  do {
    if (!next_as_is(line)) return false;
  } while (line.text.find_first_not_of(" \t") == std::string::npos);
  line.text.erase(0, line.text.find_first_not_of(' '));

  for (bool in_quotes = !line.is_comment() && has_odd_quotes(line.text); in_quotes;) {
    const std::size_t known = (line.text += '\n').size();
    if (known > kLongestLine / 2 || !append_line(line.text)) {
      reject("{}, line {}: a quote is never closed. Close it, or remove it.", input_.path(),
             line.number);
    }
    in_quotes = !has_odd_quotes(std::string_view{line.text}.substr(known));
  }
  return true;
}

// RFC 4180. Debian and conda-forge share no library for it: Boost's tokenizer drops doubled quotes.
bool FieldSplitter::split(std::string_view text, std::vector<std::string>& fields) const {
  const bool by_blanks = delimiter_ == ' ';
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto parts = [&](char c) { return by_blanks ? is_blank(c) : c == delimiter_; };
  const auto pads = [&](char c) { return is_blank(c) && !parts(c); };
  const char* const end = text.data() + text.size();
  bool in_groups = keeps_brackets_;
  std::size_t count = 0;
  for (const char* at = text.data();; ++at) {
    at = std::find_if_not(at, end, pads);
    if (at == end && count == 0) break;
    if (count == fields.size()) fields.emplace_back();
    std::string& field = fields[count];
    if (at != end && *at == '"') {
      at = read_quoted(at, end, field);
      if (at == nullptr) return false;
      at = std::find_if_not(at, end, pads);
    } else {
      const char* start = at;
      for (; at != end && !parts(*at) && *at != '"'; ++at) {
        if (!in_groups || !opens_bracket(*at)) continue;
        const std::size_t length = group_length({at, end});
        in_groups = length != 0;
        if (in_groups) at += length - 1;
      }
      const char* last = at;
      while (last != start && pads(last[-1])) --last;
      field.assign(start, last - start);
    }
    if (!by_blanks || !field.empty()) ++count;
    if (at == end) break;
    if (!parts(*at)) return false;
  }
  fields.resize(count);
  return true;
}

}  // namespace farhop::io
