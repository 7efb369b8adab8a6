#include "partition/input/edge_input.hpp"

#include <algorithm>

#include "farhop/io/arrays.hpp"
#include "farhop/io/parquet_table.hpp"
#include "farhop/io/source.hpp"
#include "partition/input/edge_checks.hpp"

namespace farhop::partition {
namespace {

void refuse_table_options(const EdgeSource& source, const io::Path& path, bool is_text,
                          TextFormat format) {
  const bool has_rows = is_text && format != TextFormat::kMetis;
  const char* option = source.header && !has_rows      ? "--header"
                       : source.delimiter && !has_rows ? "--delimiter"
                       : !source.source_column.empty() ? "--src-column and --dst-column"
                       : !(source.source_prefix + source.target_prefix).empty() ? "a prefix"
                                                                                : nullptr;
  if (option == nullptr) return;
  reject("{} is no table of edges, so leave out {}{}.", path, option,
         is_text && format != TextFormat::kTable ? ", or pass --format table" : "");
}

void read_file(const io::Selection& file, bool alone, EdgeReading& reading) {
  const EdgeSource& source = reading.source;
  io::InputStream input{file.path, file.folder};
  const bool is_array = io::holds_arrays(input);
  const bool is_market = is_matrix_market(input) ||
                         (source.format == TextFormat::kAuto && io::ending_of(file.path) == ".mtx");
  const TextFormat format = text_format_of(file.path, source.format);
  if (is_array || is_market || format != TextFormat::kTable) {
    refuse_table_options(source, file.path, !is_array && !is_market, format);
  }
  const auto require_alone = [&] {
    if (!alone) reject("{} is a whole graph. Give no other file of edges with it.", file.path);
  };
  if (is_array) {
    const io::ArrayRequest request{file.part, kEdgeKeys, reading.scratch};
    const auto sparse = SparseMatrix::open(input, request);
    if (!sparse) return read_edge_array(io::open_array(input, request), reading);
    require_alone();
    return read_sparse_matrix(*sparse, reading);
  }
  const std::string_view kind = io::is_parquet(input) ? "Parquet" : "text";
  if (source.axis) reject("--edges-in is for arrays, and {} is {}. Leave it out.", file.path, kind);
  if (!file.part.empty()) {
    reject("{} is {}, so leave out :{}. Pick columns with --src-column and --dst-column.",
           file.path, kind, file.part);
  }
  if (!is_market && format == TextFormat::kTable) return read_edge_table(input, reading);
  if (!is_market && format == TextFormat::kAdjacencyList)
    return read_adjacency_list(input, reading);
  require_alone();
  if (is_market) return read_matrix_market(input, reading);
  format == TextFormat::kMetis ? read_metis_file(input, reading)
                               : read_dense_matrix(input, reading);
}

}  // namespace

TextFormat text_format_of(const io::Path& path, TextFormat given) {
  if (given != TextFormat::kAuto) return given;
  const std::string ending = io::ending_of(path);
  if (ending == ".graph" || ending == ".metis") return TextFormat::kMetis;
  return ending == ".adjlist" ? TextFormat::kAdjacencyList : TextFormat::kTable;
}

void EdgeReading::offer(shard::Domain domain, const std::string& name, io::NpyFile file) const {
  const bool taken = std::ranges::any_of(
      tensors, [&](const TensorInput& tensor) { return tensor.source.name == name; });
  say.note(fmt::format("{}: its {} weights {} the tensor {}", file.path(),
                       domain == shard::Domain::kNodes ? "node" : "edge",
                       taken ? "give way to" : "become", name));
  if (!taken) tensors.push_back({{domain, name, file.path()}, std::move(file)});
}

void read_edges(EdgeReading reading) {
  const auto files = io::select_files(reading.source.path, reading.source.more_paths);
  for (const io::Selection& file : files) read_file(file, files.size() == 1, reading);
  warn_of_merged_kinds(reading);
  if (reading.source.reverse) reading.say.note("turned every edge round, as --reverse asks");
}

}  // namespace farhop::partition
