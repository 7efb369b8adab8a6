// METIS's graph files: a row of counts, then a line for each node that lists its neighbours from 1.
#include "farhop/io/scratch_array.hpp"
#include "partition/input/edge_input.hpp"
#include "partition/input/number_lines.hpp"

namespace farhop::partition {
namespace {

struct Header {
  std::uint64_t nodes = 0;
  std::uint64_t links = 0;
  std::uint64_t sizes = 0;  // on each line
  std::uint64_t node_weights = 0;
  bool edge_weights = false;
};

Header read_header(NumberLines& lines) {
  if (!lines.next_filled() || lines.size() < 2 || lines.size() > 4) {
    lines.reject("the first row should give the numbers of nodes and edges");
  }
  const std::uint64_t flags = lines.size() > 2 ? lines.count(2) : 0;
  if (flags > 111 || flags % 10 > 1 || flags / 10 % 10 > 1) {
    lines.reject("its third number should be up to three digits of 0 or 1");
  }
  const std::uint64_t constraints = lines.size() > 3 ? lines.count(3) : 1;
  return {.nodes = lines.count(0),
          .links = lines.count(1),
          .sizes = flags / 100,
          .node_weights = flags / 10 % 10 * std::max<std::uint64_t>(constraints, 1),
          .edge_weights = flags % 10 != 0};
}

}  // namespace

void read_metis_file(io::InputStream& input, EdgeReading& reading) {
  NumberLines lines{input, "If this is no METIS graph but an edge list, pass --format table."};
  const Header header = read_header(lines);
  reading.ids.declare(input.path(), header.nodes, 1);

  io::ScratchArray node_weights{reading.scratch};
  io::ScratchArray edge_weights{reading.scratch};
  const std::uint64_t first = header.sizes + header.node_weights;
  const std::size_t step = header.edge_weights ? 2 : 1;
  for (NodeId node = 0; node < header.nodes; ++node) {
    if (!lines.next()) {
      lines.reject(fmt::format("it ends after {} of its {}", node, counted(header.nodes, "node")));
    }
    if (lines.size() < first || (lines.size() - first) % step != 0) {
      lines.reject("it lacks a weight that the first row announces");
    }
    for (std::size_t i = header.sizes; i < first; ++i) node_weights.add(lines.value(i));
    for (std::size_t i = first; i < lines.size(); i += step) {
      reading.add({node, lines.node(i, header.nodes)});
      if (header.edge_weights) edge_weights.add(lines.value(i + 1));
    }
  }
  if (lines.next_filled()) {
    lines.reject(fmt::format("it comes after the last of {}", counted(header.nodes, "node")));
  }
  if (reading.edges.size() != 2 * header.links) {
    lines.reject(fmt::format("the lists end with {}, but the first row announces twice {}",
                             counted(reading.edges.size(), "neighbour"), header.links));
  }
  reading.say.note(
      fmt::format("{}: a METIS graph, with each link in both directions", input.path()));
  if (header.edge_weights) {
    reading.offer(shard::Domain::kEdges, "weight",
                  std::move(edge_weights).finish(input.path(), RowType{DType::kFloat32}));
  }
  if (header.node_weights != 0 && header.nodes != 0) {
    const RowType row{DType::kFloat32, {header.node_weights}};
    reading.offer(shard::Domain::kNodes, "node_weight",
                  std::move(node_weights).finish(input.path(), row));
  }
}

}  // namespace farhop::partition
