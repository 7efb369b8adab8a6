#include "farhop/io/foreign_formats.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include <algorithm>
#include <array>
#include <sstream>

#include "farhop/core/fail.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/lines.hpp"
#include "farhop/io/parquet_table.hpp"

namespace farhop::io {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  std::string cure;
};

Format by_pandas(std::string_view name, std::string_view reader) {
  return {name,
          fmt::format("Convert it with pandas.{}(FILE).to_csv('table.csv', index=False)", reader)};
}

// These formats keep a frame's index, which index=False would drop.
Format by_pandas_with_index(std::string_view name, std::string_view reader) {
  Format format = by_pandas(name, reader);
  format.cure += ".\nIf the ids are the frame's index, leave out index=False";
  return format;
}

Format by_networkx(std::string_view name, std::string_view reading) {
  return {name, fmt::format("Convert it with networkx.to_pandas_edgelist(networkx.{})"
                            ".to_csv('edges.csv', index=False).\n"
                            "If the graph is undirected, partition that with --undirected",
                            reading)};
}

[[noreturn]] void refuse(const Path& path, const Format& format) {
  reject("{} is {}, which farhop doesn't read.\n{}.", path, format.name, format.cure);
}

std::optional<Format> binary_format(std::string_view start) {
  const auto has = [&](std::string_view mark, std::size_t at = 0) {
    return start.substr(std::min(at, start.size())).starts_with(mark);
  };
  if (has("\xff\xfe") || has("\xfe\xff")) {
    return Format{"UTF-16 text", "Save it as UTF-8, or convert it with iconv -f UTF-16 -t UTF-8"};
  }
  // Some of the marks are words, with which a table may start.
  if (start.find('\0') == std::string_view::npos && is_utf8(start.substr(0, 16))) return {};
  if (has("PARE")) return Format{"encrypted Parquet", "Save it again without encryption"};
  if (has("ARROW1") || has("FEA1")) return by_pandas_with_index("Feather (Arrow)", "read_feather");
  if (has("ORC")) return by_pandas("ORC", "read_orc");
  if (has("\xd0\xcf\x11\xe0")) return by_pandas("an Excel workbook (.xls)", "read_excel");
  if (has("MATLAB 7.3")) {
    return Format{"a MATLAB .mat file",
                  "Save an array with np.save(OUT, h5py.File(FILE)[NAME][()].T)"};
  }
  if (has("MATLAB")) {
    return Format{"a MATLAB .mat file",
                  "Save scipy.io.loadmat(FILE)[NAME] with np.save, or with scipy.sparse.save_npz "
                  "if it is sparse"};
  }
  if (has("SQLite format")) {
    return Format{"an SQLite database",
                  "Save a table with sqlite3 -csv -header FILE 'select * from NAME' > table.csv"};
  }
  if (has("\x80") && start.size() > 1 && start[1] >= 2 && start[1] <= 5) {
    return Format{"a Python pickle", "Load it in Python, and save its arrays with np.save"};
  }
  if (has("RDX") || has("X\n\0"sv)) return Format{"R's data", "Load it in R, and use write.csv"};
  if (has("Obj\x01")) return Format{"Avro", "Save it as CSV"};
  if (has("\0\0\0\0{\""sv, 4)) {
    return Format{"safetensors", "Save safetensors.numpy.load_file(FILE)[NAME] with np.save"};
  }
  if (has("BZh")) return Format{"packed by bzip2", "Unpack it with bunzip2"};
  if (has("\xfd\x37zXZ")) return Format{"packed by xz", "Unpack it with unxz"};
  if (has("\x28\xb5\x2f\xfd")) return Format{"packed by Zstandard", "Unpack it with unzstd"};
  if (has("ustar", 257)) return Format{"a tar archive", "Unpack it with tar -xf, and name a file"};
  return {};
}

// Lines of comment that start with c, and then one such as "p sp 3 3".
bool is_dimacs(std::string_view start) {
  std::istringstream lines{std::string{start}};
  std::vector<std::string> words;
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty() || line == "c" || line.starts_with("c ")) continue;
    return FieldSplitter{' '}.split(line, words) && words.size() == 4 && words[0] == "p" &&
           std::ranges::count(std::array{"sp", "edge", "edges", "col", "max", "min"}, words[1]) !=
               0 &&
           is_number(words[2]) && is_number(words[3]);
  }
  return false;
}

std::optional<Format> text_format(std::string_view start) {
  if (start.starts_with("\xef\xbb\xbf")) start.remove_prefix(3);
  std::string dense{start};
  std::erase_if(dense, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  const auto opens = [&](auto... marks) { return (boost::istarts_with(dense, marks) || ...); };
  const auto has = [&](const char* mark) { return dense.find(mark) != std::string::npos; };
  if (opens("<") && has("<graphml")) return by_networkx("GraphML", "read_graphml(FILE)");
  if (opens("<") && has("<gexf")) return by_networkx("GEXF", "read_gexf(FILE)");
  if (opens("<!doctypehtml", "<html")) return Format{"a web page", "Download the raw file"};
  if (opens("<?xml")) return by_pandas("XML", "read_xml");
  if (opens("graph[") || (opens("creator\"", "version", "#") && has("graph[") && has("node["))) {
    return by_networkx("GML", "read_gml(FILE, label='id')");
  }
  if (opens("*vertices", "*network")) return by_networkx("a Pajek network", "read_pajek(FILE)");
  if (opens("graph", "digraph", "strict") && has("{") && (has("->") || has("--"))) {
    return by_networkx("Graphviz's DOT", "nx_pydot.read_dot(FILE)");
  }
  if (opens("{\"", "[{\"") || (opens("[[", "[(") && (has("],[") || has("),(")))) {
    return Format{"JSON or a printed list",
                  "Load it in Python, and save the rows with pandas' to_csv"};
  }
  if (opens("```")) {
    return Format{"a code block of Markdown", "Remove the lines of ``` above and below the table"};
  }
  if (opens("versionhttps://git-lfs")) return Format{"a pointer of Git LFS", "Run git lfs pull"};
  if (is_dimacs(start)) {
    return Format{"a DIMACS graph",
                  "Convert it with awk '/^[ae] / {print $2, $3, $4}' FILE > edges.txt"};
  }
  return {};
}

}  // namespace

void refuse_foreign_binary(InputStream& input) {
  if (is_parquet(input)) {
    reject("{} is Parquet, which is read only as a table. Give text here, or leave out --format.",
           input.path());
  }
  if (const auto format = binary_format(input.start())) refuse(input.path(), *format);
}

void refuse_foreign_text(InputStream& input) {
  if (const auto format = text_format(input.start())) refuse(input.path(), *format);
}

void refuse_foreign_archive(const Path& path, std::string_view member) {
  if (member.starts_with("xl/")) refuse(path, by_pandas("an Excel workbook (.xlsx)", "read_excel"));
  if (member == "content.xml") refuse(path, by_pandas("an OpenDocument spreadsheet", "read_excel"));
  if (member.ends_with("/data.pkl")) {
    reject(
        "{} is a pickle of PyTorch's, which farhop never opens.\n"
        "Save the tensor with np.save(path, tensor.numpy()).",
        path);
  }
}

}  // namespace farhop::io
