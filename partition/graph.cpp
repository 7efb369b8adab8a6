#include "partition/graph.hpp"

#include <algorithm>
#include <limits>

#include "partition/budget.hpp"
#include "partition/edge_input.hpp"

namespace farhop::partition {
namespace {

using shard::Domain;

std::vector<Tensor> open_tensors(const std::vector<TensorSource>& sources) {
  std::vector<Tensor> tensors;
  for (const auto& [domain, name, path] : sources) {
    shard::check_tensor_name(name);
    if (std::ranges::count(sources, name, &TensorSource::name) > 1) {
      reject("two tensors are named {}. Rename one; --features is x and --labels is y.", name);
    }
    io::NpyFile file{path};
    if (file.row().width() == 0) {
      reject("{} has the shape {}, so its rows are empty. Leave it out.", path,
             io::shape_text(file.layout().shape));
    }
    tensors.push_back({domain, name, std::move(file)});
  }
  return tensors;
}

std::optional<DeclaredNodes> declared_by(const std::vector<Tensor>& tensors,
                                         std::int64_t first_id) {
  const auto first = std::ranges::find(tensors, Domain::kNodes, &Tensor::domain);
  if (first == tensors.end()) return std::nullopt;
  const io::Path& path = first->file.path();
  const std::uint64_t rows = first->file.rows();
  if (rows > kMaxNodes) {
    reject("{} has {}, and farhop takes up to {}.", path, counted(rows, "row"),
           counted(kMaxNodes, "node"));
  }
  if (first_id > std::numeric_limits<std::int64_t>::max() - static_cast<std::int64_t>(rows)) {
    reject("--first-id {} leaves no room for {} in 64 bits. Choose a smaller one.", first_id,
           counted(rows, "id"));
  }
  for (const Tensor& tensor : tensors) {
    if (tensor.domain == Domain::kNodes && tensor.file.rows() != rows) {
      reject("{} has {}, but {} has {}.\nGive every node tensor one row for each node.",
             tensor.file.path(), counted(tensor.file.rows(), "row"), path, with_commas(rows));
    }
  }
  return DeclaredNodes{path, static_cast<NodeId>(rows), first_id};
}

void check_edge_tensors(const Graph& graph, const io::Path& edge_file) {
  for (const Tensor& tensor : graph.tensors) {
    if (tensor.domain == Domain::kEdges && tensor.file.rows() != graph.edges.input_size()) {
      reject("{} has {}, but {} has {}.\nGive an edge tensor one row for each edge of that file.",
             tensor.file.path(), counted(tensor.file.rows(), "row"), edge_file,
             counted(graph.edges.input_size(), "edge"));
    }
  }
}

std::string describe(const NodeIds& nodes) {
  const std::string count = counted(nodes.count, "node");
  if (nodes.kind == shard::IdKind::kText) return count + " with text ids";
  return fmt::format("{} with ids {} {} to {}", count,
                     nodes.kind == shard::IdKind::kDense ? "from" : "scattered from",
                     nodes.integer(0), nodes.integer(nodes.count - 1));
}

}  // namespace

GraphSize graph_size(const Graph& graph) {
  const NodeIds& ids = graph.nodes;
  GraphSize size{.nodes = ids.count, .edges = graph.edges.size()};
  size.id_bytes = ids.integers.capacity() * sizeof(std::int64_t);
  size.id_bytes += ids.texts.capacity() * sizeof(std::string);
  // A long text has a block of its own, with the allocator's overhead.
  for (const std::string& text : ids.texts)
    size.id_bytes += text.size() < 16 ? 0 : text.size() + 24;
  return size;
}

Graph read_graph(const Options& options, const Notify& note) {
  const auto scratch = std::make_shared<Scratch>();
  scratch->folder = options.scratch;
  Graph graph{.edges = EdgeList{scratch}, .tensors = open_tensors(options.tensors)};
  const auto declared = declared_by(graph.tensors, options.first_id);
  if (!declared && options.first_id != 0) {
    note("--first-id has no effect without a node tensor: the nodes are the ids in the edges");
  }
  IdMapper ids{declared};
  const Budget budget = share_memory(options, {.nodes = declared ? declared->count : 0});
  // Under a bound, what is left for edges is known only once they have been read.
  if (!options.memory) scratch->allowance = budget.spool_bytes;
  read_edges({options.edges, ids, graph.edges, budget.threads, note});
  graph.nodes = std::move(ids).finish(graph.edges);
  if (graph.nodes.count == 0) {
    reject(
        "{} holds no edges, and no tensor has a row, so the graph has no nodes.\n"
        "Check the file, or pass --features for a graph without edges.",
        options.edges.path);
  }
  check_edge_tensors(graph, options.edges.path);
  note(fmt::format("read {} and {}", counted(graph.edges.size(), "edge"), describe(graph.nodes)));

  if (options.undirected) {
    graph.edges.add_missing_reverses(share_memory(options, graph_size(graph)).threads);
    note(fmt::format("added {}",
                     counted(graph.edges.size() - graph.edges.input_size(), "reverse edge")));
  }
  return graph;
}

}  // namespace farhop::partition
