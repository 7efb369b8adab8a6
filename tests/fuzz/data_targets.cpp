// Arrays, tables and graph files.
#include <fmt/ranges.h>

#include <cmath>
#include <ctime>
#include <set>

#include "farhop/io/arrays.hpp"
#include "farhop/io/date.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/link_list.hpp"
#include "farhop/io/node_list.hpp"
#include "farhop/io/text_table.hpp"
#include "farhop/io/time_list.hpp"
#include "fuzz/targets.hpp"
#include "partition/cut/assignment.hpp"
#include "partition/input/edge_input.hpp"
#include "partition/input/tensor_join.hpp"
#include "support/npy_bytes.hpp"

namespace farhop::fuzz {
namespace {

const partition::Messages kQuiet;

// Options are words on the first line, and then what would follow the colon in FILE:PART.
struct Choices {
  explicit Choices(std::string_view& bytes) : words{take_line(bytes)} {
    const std::size_t colon = std::min(words.find(':'), words.size());
    part = words.substr(colon);
    words.resize(colon);
    if (has("header")) header = !has("no-header");
    if (has("semicolon")) delimiter = ';';
  }
  bool has(std::string_view word) const { return words.find(word) != std::string::npos; }

  std::string words;
  std::string part;
  std::optional<bool> header;
  std::optional<char> delimiter;
};

std::string values_of(const io::NpyFile& file) {
  const io::NpyLayout& layout = file.layout();
  require(layout.count == file.rows() * file.row().width(), "the count fits the shape");
  std::vector<std::byte> bytes(layout.count * size_of(layout.dtype));
  file.read_rows(0, bytes);
  if (!bytes.empty()) {
    std::vector<std::byte> last(file.row().bytes());
    file.read_rows(file.rows() - 1, last);
    require(std::ranges::equal(last, std::span{bytes}.last(last.size())), "a row reads alone");
  }
  std::vector<double> values(layout.count);
  convert(layout.dtype, bytes.data(), std::span{values});
  return fmt::format("{} {} {}", name_of(layout.dtype), io::shape_text(layout.shape), values);
}

std::string read_npy(std::string_view bytes) {
  const auto streamed = unless_refused([rest = bytes]() mutable {
    const auto read = [&](std::span<std::byte> out) {
      const std::size_t size = rest.copy(reinterpret_cast<char*>(out.data()), out.size());
      rest.remove_prefix(size);
      return size;
    };
    return values_of(io::unpack_npy("stream", read, scratch().path()));
  });
  const auto in_place = unless_refused([&] { return values_of(io::NpyFile{as_file(bytes)}); });
  require(in_place == streamed, "a file and a stream read alike");
  return values_of(io::NpyFile{scratch() / "input"});
}

std::string read_field(std::string_view bytes) {
  const std::string field{bytes};
  const auto id = io::parse_whole_id(field);
  const auto value = io::parse_value(field);
  const auto size = parse_bytes(field);
  if (const auto plain = parse_integer_id(field)) {
    require(std::to_string(*plain) == field && id == plain, "an integer id prints as it was typed");
  }
  if (const auto number = io::parse_number(field); number && !std::isnan(*number)) {
    char* end = nullptr;
    require(std::strtod(field.c_str(), &end) == *number && *end == '\0', "C reads the same number");
  }
  if (id) require(value == static_cast<double>(*id) && !io::is_rounded_id(field), "ids are exact");
  if (size && io::is_number(field)) require(*size == std::trunc(*value), "bytes need no unit");
  require(io::is_utf8(io::shown(field)), "what is shown is UTF-8");
  if (id) return fmt::format("id {}", *id);
  if (value) return fmt::format("value {}", *value);
  if (size) return fmt::format("size {}", *size);
  return fmt::format("delimiter {}", io::delimiter_named(field));
}

std::string rows_of(std::string_view bytes, const Choices& choices) {
  io::InputStream input{as_file(bytes)};
  const auto is_header = [](const io::Fields& row) { return std::ranges::count(row, "id") != 0; };
  io::TextTable table{input, {is_header, choices.header, choices.delimiter, choices.has("text")}};
  require(io::filled_width(table.header().fields) <= table.width(), "each name has a column");
  std::string text = fmt::format("{}:", fmt::join(table.header().fields, "|"));
  std::uint64_t line = table.header().line;
  for (io::TableRow row; table.next(row); line = row.line) {
    require(row.line > line && row.fields.size() >= table.width(), "rows are whole and in order");
    text += fmt::format(" {}", fmt::join(row.fields, "|"));
  }
  table.check_comments();
  return text;
}

std::string read_table(std::string_view bytes) {
  const Choices choices{bytes};
  const std::string text = rows_of(bytes, choices);
  if (bytes.find_first_of("\r\xef\x1f") != std::string_view::npos) return text;
  std::string windows = "\xef\xbb\xbf";
  for (const char c : bytes) windows += c == '\n' ? "\r\n" : std::string{c};
  require(unless_refused([&] { return rows_of(windows, choices); }) == text,
          "line ends and a byte-order mark change nothing");
  return text;
}

// The quick reader may leave any line to the careful one, but must agree with it on the others.
std::string read_integer_rows(std::string_view bytes) {
  const Choices choices{bytes};
  const char delimiter = choices.has("space") ? ' ' : choices.has("tab") ? '\t' : ',';
  const std::size_t width = choices.has("wide") ? 3 : 2;
  io::InputStream input{as_file(bytes)};
  io::InputStream again{input.path()};
  io::LineReader quick{input};
  io::LineReader careful{again};
  const io::FieldSplitter splitter{delimiter};
  io::IntegerRows rows{{width - 1, 0}, 1};
  std::string text;
  io::Fields fields;
  for (io::Line line, same;;) {
    if (!rows.read(quick, delimiter, width)) {
      const bool more = quick.next_as_is(line);
      require(
          more == careful.next_as_is(same) && line.text == same.text && line.number == same.number,
          "both readers are at the same line");
      if (!more) return text;
      continue;
    }
    for (const auto& piece : rows.pieces()) {
      for (const auto [last, first] : piece) {
        require(careful.next(same) && splitter.split(same.text, fields) && fields.size() == width &&
                    parse_integer_id(fields[0]) == first && parse_integer_id(fields.back()) == last,
                "both readers see the same ids");
        text += fmt::format("{}>{} ", first, last);
      }
    }
  }
}

// Of a graph with four nodes.
io::NodeDirectory directory_for(const Choices& choices) {
  static const TextIds kNames{"a", "b c", "7", "id"};
  static const IntegerIds kNumbers{0, 1, 7, -3};
  const auto find = [](const UserIds& ids, std::span<NodeId> out) {
    require(id_count(ids) == out.size(), "each id has a place for its node");
    const auto place = [](const auto& known, const auto& id) {
      const auto found = std::ranges::find(known, id);
      return found == known.end() ? kNoNode : static_cast<NodeId>(found - known.begin());
    };
    for (std::size_t i = 0; i < out.size(); ++i) {
      const auto* texts = std::get_if<TextIds>(&ids);
      out[i] = texts != nullptr ? place(kNames, (*texts)[i])
                                : place(kNumbers, std::get<IntegerIds>(ids)[i]);
    }
  };
  const auto at_rows = [](auto rows, auto out) { std::ranges::copy(rows, out.begin()); };
  return {kNames.size(), choices.has("text"), "", find, at_rows};
}

std::string read_seeds(std::string_view bytes) {
  const Choices choices{bytes};
  const io::NodeDirectory graph = directory_for(choices);
  const io::Path file = as_file(bytes);
  const io::Path path = file.native() + choices.part;
  std::string text;
  if (choices.has("times")) {
    io::read_time_list(path, choices.has("own") ? file : "", "", [&](io::GivenTime time) {
      std::visit(
          [&](auto value) {
            require(!std::isnan(value), "a time is a number");
            text += fmt::format("{} ", value);
          },
          time.value);
    });
  } else if (choices.has("links")) {
    io::read_link_list(path, graph, [&](const io::Links& links) {
      for (std::size_t i = 0; i < links.sources.size(); ++i) {
        require(std::max(links.sources[i], links.targets.at(i)) < graph.nodes, "links join nodes");
        text += fmt::format("{}>{}={} ", links.sources[i], links.targets[i], links.labels.at(i));
      }
    });
  } else {
    std::vector<NodeId> seeds;
    io::read_node_list(path, graph,
                       [&](auto nodes) { seeds.insert(seeds.end(), nodes.begin(), nodes.end()); });
    for (const NodeId seed : seeds) require(seed < graph.nodes, "seeds are nodes");
    text = fmt::format("{}", seeds);
  }
  return text;
}

std::string read_assignment(std::string_view bytes) {
  const auto parts = partition::read_assignment(as_file(bytes), 3, 12);
  require(parts.size() == 3 && std::ranges::max(parts) < 12, "each node has one of the parts");
  return fmt::format("{}", fmt::join(parts, " "));
}

std::string read_graph(const partition::EdgeSource& source) {
  const auto room = std::make_shared<partition::Scratch>();
  room->folder = scratch().path();
  partition::EdgeList edges{room};
  partition::IdMapper ids;
  std::vector<partition::TensorInput> tensors;
  partition::read_edges({source, ids, edges, tensors, room->folder, 1, kQuiet});
  const partition::NodeIds nodes = std::move(ids).finish(edges);
  require(
      std::set(nodes.texts.begin(), nodes.texts.end()).size() == nodes.texts.size() &&
          std::ranges::adjacent_find(nodes.integers, std::greater_equal{}) == nodes.integers.end(),
      "no id names two nodes");

  const auto id = [&](NodeId node) {
    require(node < nodes.count, "edges join nodes");
    return nodes.kind == shard::IdKind::kText ? io::shown(nodes.texts.at(node))
                                              : std::to_string(nodes.integer(node));
  };
  std::string text = counted(nodes.count, "node") + ":";
  edges.for_each([&](partition::Edge edge, std::uint64_t) {
    text += fmt::format(" {}>{}", id(edge.source), id(edge.target));
  });
  for (const partition::TensorInput& tensor : tensors) {
    const bool of_nodes = tensor.source.domain == shard::Domain::kNodes;
    require(tensor.file.rows() == (of_nodes ? nodes.count : edges.size()), "weights fit the graph");
    text += fmt::format("; {} {}", tensor.source.name, values_of(tensor.file));
  }
  return text;
}

std::string read_edges(std::string_view bytes) {
  const Choices choices{bytes};
  partition::EdgeSource source{
      .path = as_file(bytes), .header = choices.header, .delimiter = choices.delimiter};
  if (!choices.part.empty()) {
    source.source_column = choices.part.substr(1);
    source.target_column = source.source_column.empty() ? "" : "1";
  }
  return read_graph(source);
}

std::string read_matrix_market(std::string_view bytes) {
  return read_graph({as_file(bytes, "input.mtx")});
}

std::string read_metis(std::string_view bytes) {
  return read_graph({as_file(bytes, "input.graph")});
}

std::string read_adjacency_list(std::string_view bytes) {
  return read_graph({as_file(bytes, "input.adjlist")});
}

std::string read_matrix(std::string_view bytes) {
  return read_graph({.path = as_file(bytes), .format = partition::TextFormat::kMatrix});
}

std::string read_date(std::string_view bytes) {
  const std::string format = take_line(bytes);
  if (!format.empty()) io::check_date_format(format);
  const auto seconds = io::parse_date(bytes, format);
  if (!seconds)
    throw InputError{io::why_no_date(bytes, format) +
                     (io::looks_like_date(bytes) ? "" : " It is none.")};
  const std::time_t time = *seconds;
  std::tm parts{};
  std::string iso(32, '\0');
  iso.resize(std::strftime(iso.data(), iso.size(), "%FT%TZ", gmtime_r(&time, &parts)));
  require(io::parse_date(iso).value_or(*seconds) == *seconds, "C prints the same date");
  return iso;
}

std::string read_tensor(std::string_view bytes) {
  const Choices choices{bytes};
  const partition::TensorSource source{
      .domain = choices.has("edge") ? shard::Domain::kEdges : shard::Domain::kNodes,
      .name = choices.words.substr(0, 1),
      .path = as_file(bytes).native() + choices.part,
      .header = choices.header,
      .delimiter = choices.delimiter,
      .id_column = choices.has("first-ids") ? "1" : "",
      .fill_missing = true};
  partition::TensorInput tensor = partition::open_tensor(source, scratch().path(), kQuiet);
  if (!tensor.ids) return values_of(tensor.file);
  require(id_count(*tensor.ids) == tensor.file.rows(), "each row has an id");
  const io::NpyFile joined =
      partition::in_node_order(std::move(tensor), {.count = 3}, scratch().path(), kQuiet);
  require(joined.rows() == 3, "each node has a row");
  return values_of(joined);
}

// More often than a table previews rows.
std::string repeated(std::string_view text) {
  return fmt::format("{}", fmt::join(std::vector(70, text), ""));
}

}  // namespace

std::vector<Target> data_targets() {
  using test::npy_bytes;
  using test::replaced;
  const std::string pairs = npy_bytes<std::int16_t>(DType::kInt16, {3, 2}, {0, 1, 1, 2, 7, 0});
  const std::string links = npy_bytes<std::int16_t>(DType::kInt16, {3, 2}, {0, 1, 1, 7, 7, 0});
  const std::string floats = npy_bytes<float>(DType::kFloat32, {3}, {7, 0, 1});
  const std::string mask = npy_bytes<std::uint8_t>(DType::kBool, {4}, {0, 1, 0, 1});
  return {
      {"npy",
       read_npy,
       {{pairs, "int16 (3, 2) [0, 1, 1, 2, 7, 0]"},
        {replaced(pairs, "False", "True "), "int16 (3, 2) [0, 2, 1, 7, 1, 0]"},
        {replaced(pairs, "<", ">"), "int16 (3, 2) [0, 256, 256, 512, 1792, 0]"},
        {floats, "float32 (3,) [7, 0, 1]"},
        {npy_bytes<double>(DType::kFloat64, {0, 2, 5}, {}), "float64 (0, 2, 5) []"}}},
      {"field",
       read_field,
       {{"-9223372036854775808", "id -9223372036854775808"},
        {"7.000e+00", "id 7"},
        {"+2.5", "value 2.5"},
        {"-0,25", "value -0.25"},
        {"#N/A", "value nan"},
        {"1.5 GiB", "size 1610612736"},
        {"Semicolon", "delimiter ;"}}},
      {"table",
       read_table,
       {{"\nA title\n\nid,name\n1,\"a, \"\"b\"\"\nc\"\n2,d\n", "id|name: 1|a, \"b\"\nc 2|d"},
        {"\n# id x\n1  2\n% remark\n3\t4\n", "id|x: 1|2 3|4"},
        {"header semicolon\na;b;\r\n1,5;2;\r\n", "a|b|: 1,5|2|"},
        {"\n" + repeated("1,2\n") + "# remark\n3,\"4\",\n", ":" + repeated(" 1|2") + " 3|4|"},
        {"no-header text\nid\nNew York\n", ": id New York"}}},
      {"integer_rows",
       read_integer_rows,
       {{"\n1,2\n-3,40\r\n007,1\n5,6\n", "1>2 -3>40 5>6 "},
        {"space wide\n1 x\t2\n# remark\n3 0.5 4\n5 6", "1>2 3>4 "},
        {"tab wide\n1\t\t2\n3\t\"a\"\t4\n", "1>2 "}}},
      {"seeds",
       read_seeds,
       {{"\n7\n-3\n0.0\n", "[2, 3, 0]"},
        {"\n# score,node_id\n0.5,1\n0.25,7\n", "[1, 2]"},
        {":paper\nyear;paper\n2020;7\n", "[2]"},
        {"text\nnode\nb c\n\"a\"\n7\n", "[1, 0, 2]"},
        {"\n" + floats, "[2, 0, 1]"},
        {"\n" + mask, "[1, 3]"},
        {"links\ndst;src;Label\n0;7;0,5\n-3;1;2\n", "2>0=0.5 1>3=2 "},
        {"links text:3,1\na,9,b c\n", "1>0=1 "},
        {"links\n" + links, "0>1=1 1>2=1 2>0=1 "},
        {"links\n" + replaced(links, "False", "True "), "0>2=1 1>2=1 1>0=1 "},
        {"times\n9007199254740993\n-0.5\n", "9007199254740993 -0.5 "},
        {"times own\nnode_id,Timestamp\n7,20\n", "20 "},
        {"times\n" + floats, "7 0 1 "}}},
      {"assignment",
       read_assignment,
       {{"0\n11\n3\n", "0 11 3"}, {"part\r\n1.0\r\n2\r\n0", "1 2 0"}, {floats, "7 0 1"}}},
      {"edges",
       read_edges,
       {{"\ndst,src,w\n10,20,0.5\n30,10,1\n", "3 nodes: 20>10 10>30"},
        {"\n# FromNodeId\tToNodeId\n0\t1\n1.0\t2\n", "3 nodes: 0>1 1>2"},
        {"\n,source,target\n0,ann,\"b, c\"\n1,7,ann\n", "3 nodes: 'ann'>'b, c' '7'>'ann'"},
        {"\n# src -> dst\n5 6 0.5\n", "2 nodes: 5>6"},
        {"\na b\nb c\n", "3 nodes: 'a'>'b' 'b'>'c'"},
        {"\n('a', 'b'),\n('b', 'c'),\n", "3 nodes: 'a'>'b' 'b'>'c'"},
        {"no-header semicolon:3\n1;0,5;2\n", "2 nodes: 2>1"},
        {"\n" + pairs, "4 nodes: 0>1 1>2 7>0"}}},
      {"matrix_market",
       read_matrix_market,
       {{"%%MatrixMarket matrix coordinate pattern general\n% remark\n4 4 2\n1 2\n3 1\n",
         "4 nodes: 1>2 3>1"},
        {"%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n2 1 0.5\n",
         "2 nodes: 2>1 1>2; weight float32 (2,) [0.5, -0.5]"}}},
      {"metis",
       read_metis,
       {{"% remark\n3 1\n3\n\n1\n", "3 nodes: 1>3 3>1"},
        {"2 1 111 2\n9 1 2 2 5\n9 3 4 1 5\n",
         "2 nodes: 1>2 2>1; weight float32 (2,) [5, 5]; node_weight float32 (2, 2) [1, 2, 3, 4]"}}},
      {"adjacency_list",
       read_adjacency_list,
       {{"# remark\n7 3 5\n3: [5]\n9\n", "4 nodes: 7>3 7>5 3>5"},
        {"a\t\"b,c\"\n", "3 nodes: 'a'>'b' 'a'>'c'"}}},
      {"matrix",
       read_matrix,
       {{"0 1 1\n0 0 1\n0 0 0\n", "3 nodes: 0>1 0>2 1>2"},
        {",a,b\nb,0.5,0\na,,1\n", "2 nodes: 'b'>'a' 'a'>'b'; weight float32 (2,) [0.5, 1]"}}},
      {"date",
       read_date,
       {{"\n2021-02-01 16:00:00.5+05:30", "2021-02-01T10:30:00Z"},
        {"%d/%m/%Y %T.%f\n1/2/2021 10:30:00.25", "2021-02-01T10:30:00Z"}}},
      {"tensor",
       read_tensor,
       {{"x\nnode_id,a,label\n2,0.5,u\n0,1.5,v\n", "float32 (3, 1) [1.5, 0, 0.5]"},
        {"x\n0,5;1\n2,25;NA\n", "float32 (2, 2) [0.5, 1, 2.25, nan]"},
        {"y\n# id,label\n1,cat\n0,dog\n2,cat\n", "int64 (3,) [1, 0, 0]"},
        {"x\n,a,b\n0,4,5\n1,4,6\n", "float32 (3, 2) [4, 5, 4, 6, 0, 0]"},
        {"x\nindex,paper_id,a\n0,2,5\n1,0,6\n", "float32 (3, 1) [6, 0, 5]"},
        {"y first-ids no-header\n1 3.000e+00\n0 4\n", "int64 (3,) [4, 3, -1]"},
        {"w edge:3-4\nsrc,dst,a,b\n0,1,2,0.5\n", "float64 (1, 2) [2, 0.5]"},
        {"w edge:w\n1 2 {'w': 2, 'k': 'a, b'}\n2 1 {'k': 1, 'w': np.float64(0.5)}\n",
         "float64 (2,) [2, 0.5]"},
        {"t edge\ndate\n1970-01-02\n1970-01-01T00:01Z\n", "int64 (2,) [86400, 60]"},
        {"x\nid,v\n0,\"[0.5, 1]\"\n2,[2,3]\n", "float32 (3, 2) [0.5, 1, 0, 0, 2, 3]"},
        {"x\n2 2\n2 0.5 1\n0 2 3\n", "float32 (3, 2) [2, 3, 0, 0, 0.5, 1]"},
        {"t\n" + replaced(npy_bytes<std::int64_t>(DType::kInt64, {1}, {2}),
                          "'descr': '<i8', 'fortran_order': ", "'descr':'<M8[D]','fortran_order':"),
         "int64 (1,) [172800]"},
        {"x\n" + floats, "float32 (3,) [7, 0, 1]"}}},
  };
}

}  // namespace farhop::fuzz
