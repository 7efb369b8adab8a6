#include "partition/schema/schema_checks.hpp"

#include <algorithm>

#include "farhop/io/field.hpp"
#include "partition/schema/places.hpp"

namespace farhop::partition {
namespace {

using shard::Domain;

void check_piece(const TensorPiece& piece, const Files& own, Domain domain) {
  const auto refuse_if = [&](bool is_wrong, std::string_view message) {
    if (is_wrong) reject_at(piece.place, "{}", message);
  };
  const bool is_categorical = piece.encode != Encode::kNone && piece.encode != Encode::kStandardize;
  refuse_if(piece.column.empty() && piece.files.empty(),
            "this tensor has no source. Give it a column, a file or both.");
  refuse_if(piece.files.empty() && own.empty(),
            "this tensor names a column, but its type has no file.\nGive the type a file, or write "
            "the tensor as { file = \"...\" }, with any column beside it.");
  refuse_if(!piece.id.empty() && (domain == Domain::kEdges || piece.files.empty()),
            "id joins a tensor's own table to nodes. Leave it out here.");
  refuse_if(
      piece.date && is_categorical,
      "dates become numbers, so their only encode is \"standardize\". Leave out one of them.");
  refuse_if(
      piece.separator && (piece.date || (is_categorical && piece.encode != Encode::kMultiHot)),
      "separator is for lists of numbers, and for encode = \"multi-hot\". Use that, or leave "
      "it out.");
  refuse_if(piece.encode == Encode::kMultiHot && piece.column.empty(),
            "multi-hot is for one column of a table. Name it with column.");
  refuse_if(piece.mask && (domain == Domain::kEdges || !piece.column.empty() || !piece.id.empty() ||
                           piece.encode != Encode::kNone || piece.separator || piece.fill ||
                           piece.date || piece.files.header || piece.files.delimiter),
            "mask makes a node tensor of a list of nodes, and takes only file beside it. To pick a "
            "table's column, write FILE:COLUMN.");
}

void check_tensors(const std::vector<TensorSchema>& tensors, const Files& own, Domain domain) {
  for (const TensorSchema& tensor : tensors) {
    at_place(tensor.place, [&] { shard::check_tensor_name(tensor.name); });
    if (tensor.pieces.empty()) {
      reject_at(tensor.place, "{} has no columns. Name some, or leave it out.", tensor.name);
    }
    for (const TensorPiece& piece : tensor.pieces) check_piece(piece, own, domain);
  }
}

void add_node_type(const NodeSchema& type, shard::Types& types) {
  at_place(type.place, [&] { shard::check_type_name(type.name); });
  if (type.files.empty() && !type.id.empty()) {
    reject_at(type.id.place, "id names a column, but {} has no file. Give it one, or leave out id.",
              type.name);
  }
  check_tensors(type.tensors, type.files, Domain::kNodes);
  types.node_types.push_back({{Domain::kNodes, type.name}});
}

TypeIndex end_of(const EdgeSchema& type, const std::string& name, const shard::Types& types) {
  std::vector<std::string> names(types.node_types.size());
  std::ranges::transform(types.node_types, names.begin(), &shard::Type::name);
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<TypeIndex>(found - names.begin());
  reject_at(type.place,
            "there is no node type {}.\n{}Each has a section [nodes.NAME], which may be empty.",
            io::shown(name), suggestion(name, names));
}

void add_relation(const Place& place, TypeIndex source, const std::string& relation,
                  TypeIndex target, shard::Types& types) {
  at_place(place, [&] { shard::check_type_name(relation); });
  const std::string name =
      shard::edge_type_name(types.node_types[source].name, relation, types.node_types[target].name);
  if (std::ranges::count(types.edge_types, name, &shard::Type::name) != 0) {
    reject_at(place,
              "there are two edge types {}.\nGive a relation or a reverse another name, or list "
              "both files in one type.",
              name);
  }
  if (types.edge_types.size() == shard::kMostTypes) {
    reject_at(place, "a graph has up to {} edge types, with the reverses.", shard::kMostTypes);
  }
  types.edge_types.push_back({{Domain::kEdges, name}, relation, source, target});
}

void add_edge_type(const EdgeSchema& type, shard::Types& types) {
  const TypeIndex source = end_of(type, type.source_type, types);
  const TypeIndex target = end_of(type, type.target_type, types);
  if (type.files.empty()) {
    reject_at(type.place, "this edge type has no file. For a foreign key, name the node table.");
  }
  check_tensors(type.tensors, type.files, Domain::kEdges);
  const auto index = static_cast<TypeIndex>(types.edge_types.size());
  add_relation(type.place, source, type.relation, target, types);
  if (type.reverse.empty()) return;
  // NOLINTNEXTLINE(readability-suspicious-call-argument): a reverse runs the other way.
  add_relation(type.place, target, type.reverse, source, types);
  types.edge_types[index].reverse = index + 1;
  types.edge_types[index + 1].reverse = index;
}

}  // namespace

shard::Types checked_types(const Schema& schema) {
  if (schema.nodes.size() > shard::kMostTypes) {
    reject_at(schema.nodes.back().place, "a graph has up to {} node types.", shard::kMostTypes);
  }
  shard::Types types{.is_typed = true};
  for (const NodeSchema& type : schema.nodes) add_node_type(type, types);
  for (const EdgeSchema& type : schema.edges) add_edge_type(type, types);
  return types;
}

}  // namespace farhop::partition
