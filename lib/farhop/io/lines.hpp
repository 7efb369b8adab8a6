// The two steps from bytes to fields. TextTable decides what they mean.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "farhop/io/input_stream.hpp"

namespace farhop::io {

struct Line {
  std::uint64_t number = 0;  // from 1
  std::string text;

  bool is_comment() const;
};

// Gives the lines that aren't blank, whichever way they end, without leading spaces. A line break
// within quotes doesn't end a line. Refuses a file that isn't text.
class LineReader {
 public:
  explicit LineReader(InputStream& input);
  bool next(Line& line);
  // For formats without quotes, in which a blank line counts.
  bool next_as_is(Line& line);

  // The next bytes, for a caller that splits lines itself. They may end within a line.
  std::string_view unread();
  // Passes over whole lines at the start of unread().
  void skip(std::size_t bytes, std::uint64_t lines);
  std::uint64_t lines_read() const { return lines_read_; }

 private:
  bool refill();
  void read_more();
  bool append_line(std::string& text);

  InputStream& input_;
  std::string buffer_;
  std::string_view unread_;
  std::uint64_t lines_read_ = 0;
};

// Splits lines as CSV does, trimming fields. A space as delimiter means any run of spaces and tabs.
class FieldSplitter {
 public:
  // With `keeps_brackets`, a delimiter within brackets parts nothing.
  explicit FieldSplitter(char delimiter, bool keeps_brackets = false)
      : delimiter_{delimiter}, keeps_brackets_{keeps_brackets} {}

  char delimiter() const { return delimiter_; }
  // False if the line's quotes are misplaced.
  bool split(std::string_view text, std::vector<std::string>& fields) const;

 private:
  char delimiter_;
  bool keeps_brackets_;
};

}  // namespace farhop::io
