// Schemas, the tables that they name, and drafts.
#include <fmt/ranges.h>

#include <algorithm>

#include "fuzz/targets.hpp"
#include "partition/draft/draft.hpp"
#include "partition/schema/schema_checks.hpp"
#include "partition/schema/schema_file.hpp"
#include "partition/schema/typed_graph.hpp"

namespace farhop::fuzz {
namespace {

using namespace partition;  // NOLINT(google-build-using-namespace)

// Opens no file that the schema names, since it could name any.
std::string read_schema_text(std::string_view bytes) {
  const Schema schema = parse_schema(bytes, "s.toml");
  const shard::Types types = checked_types(schema);
  std::string text;
  const auto add = [&](const std::string& name, const auto& type) {
    text += name + fmt::format("({})", fmt::join(type.files.paths, ","));
    for (const TensorSchema& tensor : type.tensors) {
      text += " " + tensor.name;
      for (const TensorPiece& piece : tensor.pieces) {
        require(piece.place.starts_with("s.toml, line "), "each piece has a place");
        text += ":" + piece.column.name + piece.fill.value_or("");
      }
    }
    text += "; ";
  };
  for (const NodeSchema& type : schema.nodes) add(type.name, type);
  for (const EdgeSchema& type : schema.edges) add(type.relation, type);
  for (TypeIndex index = 0; index < types.edge_types.size(); ++index) {
    const shard::EdgeType& type = types.edge_types[index];
    require(std::max(type.source, type.target) < types.node_types.size(), "edges join node types");
    require(!type.reverse || types.edge_types.at(*type.reverse).reverse == index,
            "reverses pair up");
  }
  return text;
}

std::string summary_of(const Schema& schema) {
  const Graph graph = read_typed_graph(schema, {.scratch = scratch().path()}, {});
  std::string text;
  for (const NodeIds& ids : graph.nodes) text += fmt::format("{} nodes;", ids.count);
  for (std::size_t index = 0; index < graph.edges.size(); ++index) {
    const NodeIds& sources = graph.nodes[graph.types.edge_types[index].source];
    const NodeIds& targets = graph.nodes[graph.types.edge_types[index].target];
    graph.edges[index].for_each([&](Edge edge, std::uint64_t id) {
      require(edge.source < sources.count && edge.target < targets.count, "edges join nodes");
      text += fmt::format(" {}:{}>{}", id, sources.shown(edge.source), targets.shown(edge.target));
    });
  }
  for (const Tensor& tensor : graph.tensors) {
    const bool of_nodes = tensor.domain == shard::Domain::kNodes;
    require(tensor.file->rows() ==
                (of_nodes ? graph.nodes[tensor.type].count : graph.edges[tensor.type].input_size()),
            "tensors fit their types");
    text += fmt::format("; {} {}", tensor.name, tensor.file->layout().shape);
  }
  return text;
}

std::string read_typed_table(std::string_view bytes) {
  as_file(bytes, "t.csv");
  static const io::Path schema = as_file(R"(
    [nodes.a]
    file = "t.csv"
    id = "a"
    tensors.x = [{ column = "w", encode = "multi-hot", separator = "|" },
                 { column = "n", encode = "standardize" }, { column = "w", encode = "one-hot" }]
    [nodes.b]
    [[edges]]
    type = ["a", "has", "b"]
    file = "t.csv"
    target = "b"
    tensors.v = { column = "n", fill = 0 })",
                                         "t.toml");
  return summary_of(read_schema(schema));
}

std::string read_draft(std::string_view bytes) {
  const std::string draft = draft_schema({as_file(bytes, "items.csv")}, scratch().path());
  const auto schema = unless_refused([&] {
    Schema parsed = parse_schema(draft, "draft");
    checked_types(parsed);
    return parsed;
  });
  require(schema.has_value(), "a draft is a schema");
  return summary_of(schema.value_or(Schema{}));
}

}  // namespace

std::vector<Target> schema_targets() {
  return {
      {"schema",
       read_schema_text,
       {{"[nodes.u]\ncount = 3\n[nodes.m]\nfile = ['a', \"b\"]\nid = 1\n"
         "tensors.x = ['p', { column = 'q', encode = 'multi-hot', separator = '|', fill = 0.5 }]\n"
         "[[edges]]\ntype = ['u', 'r', 'm']\nfile = 'e' # remark\nreverse = 'v'\nheader = true\n"
         "tensors.t = { column = 2, date = '%d.%m.%Y', fill = 2020-01-31 }\n",
         "u(); m(a,b) x:p:q0.5; r(e) t:22020-01-31; "},
        {"nodes = { a.tensors.m = { file = 'f', mask = true } }\n"
         "edges = [{ type = ['a', 'r', 'a'], file = 'e', edges_in = 'rows' }]",
         "a() m:; r(e); "}}},
      {"typed_table",
       read_typed_table,
       {{"a,b,w,n\n7,1.0,p|q,2\n3,,q,\n4,9,\"['r']\",5\n",
         "3 nodes;2 nodes; 0:7>1 2:4>9; x [3, 7]; v [3]"},
        {"n;w;b;a\n1,5;p;x;u\n2,5;;y;v\n",
         "2 nodes;2 nodes; 0:'u'>'x' 1:'v'>'y'; x [2, 3]; v [2]"}}},
      {"draft",
       read_draft,
       {{"id,shop_id,day,price\n1,5,2021-01-01,2.5\n2,5,2021-01-02,\n",
         "2 nodes;1 nodes; 0:1>5 1:2>5 0:5>1 1:5>2; x [2, 1]; time [2]"},
        {"src,dst,w\na,b,1\nb,c,2\n",
         "3 nodes; 0:'a'>'b' 1:'b'>'c' 0:'b'>'a' 1:'c'>'b'; w [2]; w [2]"}}},
  };
}

}  // namespace farhop::fuzz
