#include "farhop/shard/types.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"

namespace farhop::shard {
namespace {

constexpr std::size_t kLongestName = 128;

template <class Kind, class Test>
std::vector<TypeIndex> those(const std::vector<Kind>& types, Test test) {
  std::vector<TypeIndex> found;
  for (TypeIndex index = 0; index < types.size(); ++index) {
    if (test(types[index])) found.push_back(index);
  }
  return found;
}

template <class Kind, class Test>
std::string names_of(const std::vector<Kind>& types, Test test) {
  std::vector<std::string_view> names;
  for (const TypeIndex index : those(types, test)) names.push_back(types[index].name);
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

// `matches` says whether a name that isn't empty stands for a type.
template <class Kind, class Test>
TypeIndex only_match(const std::vector<Kind>& types, bool is_typed, std::string_view kind,
                     std::string_view name, Test matches) {
  if (name.empty() && types.size() == 1) return kOnlyType;
  const std::vector<TypeIndex> found = those(types, matches);
  if (found.size() == 1) return found.front();
  if (!is_typed) reject("there is no {} type '{}', since this graph has no types.", kind, name);
  const std::string all = names_of(types, [](const Kind&) { return true; });
  if (name.empty()) {
    reject("this graph has types, so give {}. Its {} types are {}.",
           option_name(fmt::format("{}_type", kind)), kind, all);
  }
  if (found.empty()) reject("there is no {} type '{}'. The graph has {}.", kind, name, all);
  reject("several {} types have the relation '{}'. Name one in full: {}.", kind, name,
         names_of(types, matches));
}

}  // namespace

std::uint64_t Type::count() const { return std::reduce(counts.begin(), counts.end()); }

std::string Type::group() const {
  return fmt::format("{}/{}", domain == Domain::kNodes ? "nodes" : "edges", name);
}

std::string Type::array(std::string_view part_of_path) const {
  return fmt::format("{}/{}", group(), part_of_path);
}

std::string Type::tensor_array(std::string_view tensor) const {
  return fmt::format("{}/tensors/{}", group(), tensor);
}

void check_type_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c >= 0x80;
  };
  if (name.empty() || name.size() > kLongestName || !std::ranges::all_of(name, is_plain) ||
      name.find("__") != std::string_view::npos || name.starts_with('_') || name.ends_with('_')) {
    reject("'{}' cannot name a type. Use up to {} letters, digits and -, with single _ between.",
           name, kLongestName);
  }
}

std::string edge_type_name(std::string_view source, std::string_view relation,
                           std::string_view target) {
  return fmt::format("{}__{}__{}", source, relation, target);
}

const Type& Types::type(Domain domain, TypeIndex index) const {
  if (domain == Domain::kNodes) return node_types.at(index);
  return edge_types.at(index);
}

std::size_t Types::type_count(Domain domain) const {
  return domain == Domain::kNodes ? node_types.size() : edge_types.size();
}

std::vector<std::string> Types::node_type_names() const {
  std::vector<std::string> names(is_typed ? node_types.size() : 0);
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = node_types[i].name;
  return names;
}

TypeIndex Types::node_type_called(std::string_view name) const {
  return only_match(node_types, is_typed, "node", name,
                    [&](const NodeType& type) { return type.name == name; });
}

TypeIndex Types::edge_type_called(std::string_view name) const {
  return only_match(edge_types, is_typed, "edge", name, [&](const EdgeType& type) {
    return type.name == name || type.relation == name;
  });
}

std::pair<Domain, TypeIndex> Types::type_called(std::string_view name) const {
  if (!is_typed) reject("there is no type '{}', since this graph has no types.", name);
  if (std::ranges::count(node_types, name, &Type::name) != 0) {
    return {Domain::kNodes, node_type_called(name)};
  }
  const auto matches = [&](const EdgeType& type) {
    return type.name == name || type.relation == name;
  };
  if (std::ranges::any_of(edge_types, matches)) return {Domain::kEdges, edge_type_called(name)};
  const auto all = [](const Type&) { return true; };
  reject("there is no type '{}'. The graph has the node types {}, and the edge types {}.", name,
         names_of(node_types, all), names_of(edge_types, all));
}

std::optional<TypeIndex> Types::opposite_of(TypeIndex edge_type) const {
  const EdgeType& own = edge_types[edge_type];
  if (own.reverse) return own.reverse;
  const std::vector<TypeIndex> back = those(edge_types, [&](const EdgeType& other) {
    return other.source == own.target && other.target == own.source;
  });
  for (const TypeIndex index : back) {
    const std::string& relation = edge_types[index].relation;
    if (relation == "rev_" + own.relation || own.relation == "rev_" + relation) return index;
  }
  if (own.source == own.target) return edge_type;
  return back.size() == 1 ? std::optional{back.front()} : std::nullopt;
}

std::string Types::of_type(Domain domain, TypeIndex index) const {
  return is_typed ? " of " + type(domain, index).name : "";
}

}  // namespace farhop::shard
