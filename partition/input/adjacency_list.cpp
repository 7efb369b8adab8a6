// Adjacency lists: on each line a node, and then the targets of its edges.
#include <algorithm>

#include "farhop/io/field.hpp"
#include "farhop/io/foreign_formats.hpp"
#include "farhop/io/nested_fields.hpp"
#include "partition/input/edge_input.hpp"

namespace farhop::partition {
namespace {

// Leaves only ids and blanks of "7 3 5", "7,3,5", "7: [3, 5]" and "7\t\"3,5\"".
void blank_punctuation(std::string& text) {
  const auto is_mark = [](char c) {
    return io::opens_bracket(c) || io::closes_bracket(c) || c == ',' || c == ';' || c == '|' ||
           c == '"';
  };
  std::ranges::replace_if(text, is_mark, ' ');
  text += ' ';
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos) return;
  const bool ends_first_id = text.find_first_of(" \t", text.find_first_not_of(" \t")) + 1 >= colon;
  const bool is_apart = text[colon + 1] == ' ' || text[colon + 1] == '\t';
  if (ends_first_id && (is_apart || io::is_number(text.substr(0, colon)))) text[colon] = ' ';
}

// Warns, once, where whole numbers and other fields both pass for ids.
class MixedIds {
 public:
  explicit MixedIds(const EdgeReading& reading) : reading_{reading} {}

  void look_at(const std::string& field, const io::Path& path) {
    if (has_whole_ && !other_.empty()) return;
    if (io::parse_whole_id(io::unquoted(field))) {
      has_whole_ = true;
    } else if (other_.empty()) {
      other_ = field;
    }
    if (!has_whole_ || other_.empty()) return;
    reading_.say.warn(fmt::format(
        "{}: {} is read as a node, among ids that are whole numbers.\nIf it is a header, pass "
        "--header yes. If it is a weight, save a row for each edge and pass --format table.",
        path, io::shown(other_)));
  }

 private:
  const EdgeReading& reading_;
  bool has_whole_ = false;
  std::string other_;
};

}  // namespace

void read_adjacency_list(io::InputStream& input, EdgeReading& reading) {
  const EdgeSource& source = reading.source;
  io::refuse_foreign_text(input);
  io::LineReader lines{input};
  const io::FieldSplitter splitter{source.delimiter.value_or(' ')};
  reading.say.note(fmt::format(
      "{}: an adjacency list; edges run from the first id of a line to each other", input.path()));
  bool header_is_next = source.header.value_or(false);
  io::Fields fields;
  io::Line line;
  MixedIds mixed{reading};
  try {
    while (lines.next(line)) {
      if (line.is_comment() || std::exchange(header_is_next, false)) continue;
      if (!source.delimiter) blank_punctuation(line.text);
      if (!splitter.split(line.text, fields)) throw BadId{"a quote is misplaced. Quote whole ids."};
      fields.resize(io::filled_width(fields));
      if (fields.empty()) continue;
      const auto node_in = [&](const std::string& field) {
        mixed.look_at(field, input.path());
        return reading.ids.number(io::unquoted(field));
      };
      const NodeId node = node_in(fields[0]);
      for (const std::string& field : std::span{fields}.subspan(1))
        reading.add({node, node_in(field)});
    }
  } catch (const BadId& fault) {
    reject("{}, line {}: {}", input.path(), line.number, fault.what());
  }
}

}  // namespace farhop::partition
