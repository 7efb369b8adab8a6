#include "partition/graph.hpp"

#include <algorithm>

#include "farhop/io/field.hpp"
#include "farhop/io/source.hpp"
#include "partition/budget.hpp"
#include "partition/edge_input.hpp"
#include "partition/ogb.hpp"
#include "partition/reverses.hpp"

namespace farhop::partition {
namespace {

using shard::Domain;

// The user's own tensors take the place of the dataset's.
void use_ogb(const OgbFolder& ogb, Options& options, const Messages& say) {
  say.note(fmt::format("{}: an OGB node-property dataset", options.edges.path));
  options.edges.path = ogb.edges;
  if (ogb.edges.extension() == ".gz" || ogb.edges.extension() == ".csv") {
    options.edges.header = false;
  }
  for (const TensorSource& tensor : ogb.tensors) {
    if (std::ranges::count(options.tensors, tensor.name, &TensorSource::name) == 0) {
      options.tensors.push_back(tensor);
    }
  }
}

std::vector<TensorInput> open_tensors(const Options& options, const Messages& say) {
  check_tensor_names(options.tensors);
  std::vector<TensorInput> tensors;
  for (TensorSource source : options.tensors) {
    if (io::split_selection(source.path).path == options.edges.path) {
      if (!source.header) source.header = options.edges.header;
      if (!source.delimiter) source.delimiter = options.edges.delimiter;
    }
    tensors.push_back(open_tensor(source, options.scratch, say));
  }
  return tensors;
}

// An id that only a table has is a node without edges.
void add_nodes_of(const TensorInput& tensor, IdMapper& ids, const Messages& say) {
  const std::uint64_t known = ids.size();
  try {
    if (const auto* texts = std::get_if<TextIds>(&*tensor.ids)) {
      const bool all_integers = known != 0 && !ids.is_text();
      for (const std::string& id : *texts) {
        ids.number(id);
        if (!all_integers || !ids.is_text()) continue;
        throw BadId{
            fmt::format("the id {} is text, but all ids in the edges are integers.\n"
                        "Remove its row, or pass the right --id-column.",
                        io::shown(id))};
      }
    } else {
      for (const std::int64_t id : std::get<IntegerIds>(*tensor.ids)) {
        ids.takes_integers() ? ids.number(id) : ids.number(std::to_string(id));
      }
    }
  } catch (const BadId& fault) {
    reject("{}: {}", tensor.file.path(), fault.what());
  }
  if (ids.size() == known || !(ids.takes_integers() || ids.is_text())) return;
  say.note(fmt::format("{} adds {} without edges", tensor.file.path(),
                       counted(ids.size() - known, "node")));
}

void add_tensor(TensorInput input, Graph& graph, const io::Path& scratch, const Messages& say) {
  const TensorSource source = input.source;
  shard::Classes classes = std::move(input.classes);
  graph.tensors.push_back({source.domain, source.name,
                           source.domain == Domain::kNodes
                               ? in_node_order(std::move(input), graph.nodes, scratch, say)
                               : std::move(input.file),
                           std::move(classes)});
}

void add_splits(const OgbFolder& ogb, Graph& graph, const io::Path& scratch, const Messages& say) {
  for (const TensorSource& split : ogb.splits) {
    if (std::ranges::count(graph.tensors, split.name, &Tensor::name) != 0) continue;
    shard::check_tensor_name(split.name);
    add_tensor(read_split(split, graph.nodes, scratch), graph, scratch, say);
    say.note(
        fmt::format("{} marks the nodes of {}, which --nodes also takes", split.name, split.path));
  }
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
  size.edge_tensors = std::ranges::count(graph.tensors, Domain::kEdges, &Tensor::domain);
  return size;
}

Graph read_graph(Options options, const Messages& say) {
  const auto scratch = std::make_shared<Scratch>();
  scratch->folder = options.scratch;
  IdMapper ids;
  const std::optional<OgbFolder> ogb = find_ogb_files(options.edges.path, options.scratch);
  if (ogb) {
    use_ogb(*ogb, options, say);
    ids.declare(ogb->count_file, ogb->nodes, 0);
  }
  std::vector<TensorInput> tensors = open_tensors(options, say);
  for (const TensorInput& tensor : tensors) {
    if (tensor.source.domain != Domain::kNodes || tensor.ids) continue;
    ids.declare(tensor.file.path(), tensor.file.rows(), options.first_id);
  }
  if (!ids.is_declared() && options.first_id != 0) {
    say.note("--first-id has no effect without a node tensor whose rows have no ids");
  }
  const Budget budget = share_memory(options, {.nodes = ids.size()});
  // Under a bound, what is left for edges is known only once they have been read.
  if (!options.memory) scratch->allowance = budget.spool_bytes;
  Graph graph{.edges = EdgeList{scratch, budget.threads}};
  read_edges({options.edges, ids, graph.edges, tensors, options.scratch, budget.threads, say});
  for (const TensorInput& tensor : tensors) {
    if (tensor.ids && !ids.is_declared()) add_nodes_of(tensor, ids, say);
  }
  graph.nodes = std::move(ids).finish(graph.edges);
  if (graph.nodes.count == 0) {
    reject(
        "{} holds no edges, and no tensor has a row, so the graph has no nodes.\n"
        "Check the file, or pass --features for a graph without edges.",
        options.edges.path);
  }
  for (TensorInput& tensor : tensors) add_tensor(std::move(tensor), graph, options.scratch, say);
  if (ogb) add_splits(*ogb, graph, options.scratch, say);
  check_edge_tensors(graph, options.edges.path);
  say.note(
      fmt::format("read {} and {}", counted(graph.edges.size(), "edge"), describe(graph.nodes)));

  if (options.undirected) {
    graph.edges.add_missing_reverses(share_memory(options, graph_size(graph)).threads);
    say.note(fmt::format("added {}",
                         counted(graph.edges.size() - graph.edges.input_size(), "reverse edge")));
  } else if (lacks_reverses(graph.edges, budget.threads)) {
    say.note("almost no edge has its reverse; if the graph is undirected, pass --undirected");
  }
  return graph;
}

}  // namespace farhop::partition
