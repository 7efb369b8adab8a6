// Matrix Market's coordinate format. The entry in row i and column j is an edge from i to j.
#include <algorithm>

#include "farhop/io/field.hpp"
#include "farhop/io/scratch_array.hpp"
#include "partition/input/edge_input.hpp"
#include "partition/input/number_lines.hpp"

namespace farhop::partition {
namespace {

struct Banner {
  bool pattern = false;
  bool mirrored = false;
  bool skew = false;
};

// Published banners vary in their percent signs, case and punctuation, and may lack words.
Banner read_banner(io::InputStream& input) {
  if (!is_matrix_market(input)) return {};
  const std::string_view start = input.start();
  const std::string words = io::plain_name(start.substr(0, start.find_first_of("\r\n")));
  const auto says = [&](std::string_view word) { return words.find(word) != std::string::npos; };
  if (says("array") || says("vector")) {
    reject("{} is a dense Matrix Market array. Save edges in the coordinate format.", input.path());
  }
  if (says("complex")) {
    reject("{} holds complex values. Save it as a real or a pattern matrix.", input.path());
  }
  return {.pattern = says("pattern"),
          .mirrored = (says("symmetric") && !says("unsymmetric") && !says("asymmetric") &&
                       !says("nonsymmetric")) ||
                      says("hermitian"),
          .skew = says("skew")};
}

}  // namespace

bool is_matrix_market(io::InputStream& input) {
  const std::string_view start = input.start();
  const std::string_view line = start.substr(0, start.find_first_of("\r\n"));
  return line.find('%') != std::string_view::npos &&
         io::plain_name(line).starts_with("matrixmarket");
}

void read_matrix_market(io::InputStream& input, EdgeReading& reading) {
  const Banner banner = read_banner(input);
  NumberLines lines{input, "Check that the file is a whole Matrix Market file."};
  if (!lines.next_filled() || lines.size() != 3) {
    lines.reject("the first row should give the numbers of rows, columns and entries");
  }
  const std::uint64_t nodes = lines.count(0);
  const std::uint64_t entries = lines.count(2);
  const std::uint64_t columns = lines.count(1);
  if (nodes != columns && (!reading.takes_oblong || banner.mirrored)) {
    reject(
        "{} has {} and {}, so its rows and columns aren't the same nodes.\n"
        "Save it as a square matrix, or as an edge list with other ids for the columns.",
        input.path(), counted(nodes, "row"), counted(columns, "column"));
  }
  reading.ids.declare(input.path(), std::max(nodes, columns), 1);

  std::optional<io::ScratchArray> weights;
  std::size_t width = 0;
  int sides = 0;  // of the diagonal that hold entries, as bits
  for (std::uint64_t entry = 0; entry < entries; ++entry) {
    if (!lines.next_filled()) {
      lines.reject(
          fmt::format("it ends after {} of its {}", entry, counted(entries, "entry", "entries")));
    }
    if (entry == 0) {
      width = std::clamp<std::size_t>(lines.size(), 2, 3);
      if (width == 3 && !banner.pattern) weights.emplace(reading.scratch);
    }
    if (lines.size() != width) {
      lines.reject(fmt::format("it has {}, not {}", counted(lines.size(), "number"), width));
    }
    const Edge edge{lines.node(0, nodes), lines.node(1, columns)};
    const float weight = weights ? lines.value(2) : 0;
    reading.add(edge);
    if (weights) weights->add(weight);
    if (!banner.mirrored || edge.source == edge.target) continue;
    sides |= edge.source < edge.target ? 1 : 2;
    reading.add({edge.target, edge.source});
    if (weights) weights->add(banner.skew ? -weight : weight);
  }
  if (lines.next_filled()) {
    lines.reject(
        fmt::format("it comes after the last of {}", counted(entries, "entry", "entries")));
  }
  reading.say.note(fmt::format(
      "{}: Matrix Market; edges run from row to column{}", input.path(),
      banner.mirrored ? ", and back for each entry off the diagonal, as it is symmetric" : ""));
  if (sides == 3) {
    reading.say.warn(fmt::format(
        "{} has entries on both sides of the diagonal, which may repeat edges", input.path()));
  }
  if (weights) {
    reading.offer(shard::Domain::kEdges, "weight",
                  std::move(*weights).finish(input.path(), RowType{DType::kFloat32}));
  }
}

}  // namespace farhop::partition
