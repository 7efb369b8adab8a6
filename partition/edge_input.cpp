#include "partition/edge_input.hpp"

#include <algorithm>
#include <array>

#include "farhop/io/arrays.hpp"
#include "farhop/io/source.hpp"

namespace farhop::partition {
namespace {

constexpr std::array<std::string_view, 3> kEdgeKeys{"edgeindex", "edges", "edgelist"};

void read_file(const io::Selection& file, bool alone, EdgeReading& reading) {
  const EdgeSource& source = reading.source;
  io::InputStream input{file.path};
  const bool is_array = io::holds_arrays(input);
  const std::string ending = source.format == TextFormat::kAuto ? io::ending_of(file.path) : "";
  const bool is_matrix = is_matrix_market(input) || ending == ".mtx";
  const bool is_metis =
      source.format == TextFormat::kMetis || ending == ".graph" || ending == ".metis";
  const bool is_table = !is_array && !is_matrix && !is_metis;
  if (!is_table && (source.header || source.delimiter || !source.source_column.empty())) {
    reject(
        "--header, --delimiter, --src-column and --dst-column are for text tables, and {} is none."
        "\nLeave them out{}.",
        file.path, is_array ? "" : ", or pass --format table");
  }
  if (is_array) {
    return read_edge_array(io::open_array(input, {file.part, kEdgeKeys, reading.scratch}), reading);
  }
  if (source.axis) reject("--edges-in is for arrays, and {} is text. Leave it out.", file.path);
  if (!file.part.empty()) {
    reject("{} is text, so leave out :{}. Pick columns with --src-column and --dst-column.",
           file.path, file.part);
  }
  if (is_table) return read_edge_table(input, reading);
  if (!alone) reject("{} is a whole graph. Give no other file of edges with it.", file.path);
  is_matrix ? read_matrix_market(input, reading) : read_metis_file(input, reading);
}

}  // namespace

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
  if (reading.source.reverse) reading.say.note("turned every edge round, as --reverse asks");
}

}  // namespace farhop::partition
