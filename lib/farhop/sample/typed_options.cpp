#include "farhop/sample/typed_options.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/core/text.hpp"

namespace farhop::sample {
namespace {

using store::Side;

Leg leg_on(const shard::Types& types, TypeIndex edge_type, Side side) {
  const shard::EdgeType& type = types.edge_types[edge_type];
  return {edge_type, side, store::owner_type(type, side), store::neighbor_type(type, side)};
}

// A node's in-edges of the reverse type are its out-edges of this one, and they are always stored.
Leg leg_along(const shard::Types& types, TypeIndex edge_type) {
  const std::optional<TypeIndex> reverse = types.edge_types[edge_type].reverse;
  return reverse ? leg_on(types, *reverse, Side::kIn) : leg_on(types, edge_type, Side::kOut);
}

}  // namespace

SeedTypes seed_types(const shard::Types& types, const Options& options, bool are_links) {
  if (are_links) {
    const TypeIndex links = types.edge_type_called(options.edge_type);
    return {types.edge_types[links].source, types.edge_types[links].target, links};
  }
  const TypeIndex nodes = options.metapath.empty() ? types.node_type_called(options.node_type)
                                                   : legs_of(types, options).front().from;
  return {nodes, nodes};
}

std::vector<std::span<const std::int64_t>> fanouts_by_type(const shard::Types& types,
                                                           const Options& options) {
  std::vector<std::span<const std::int64_t>> fanouts(types.edge_types.size(), options.fanout);
  for (const auto& [name, fanout] : options.fanout_of) {
    const TypeIndex type = types.edge_type_called(name);
    if (fanouts[type].data() != options.fanout.data()) {
      reject("{} names {} twice.", option_name("fanout_of"), types.edge_types[type].name);
    }
    if (fanout.size() != options.fanout.size()) {
      reject("the fanout of {} has {}, but {} has {}. Give a count for each hop.", name,
             counted(fanout.size(), "hop"), option_name("fanout"), options.fanout.size());
    }
    fanouts[type] = fanout;
  }
  return fanouts;
}

std::vector<Leg> legs_of(const shard::Types& types, const Options& options) {
  if (options.metapath.empty()) {
    if (types.edge_types.size() != 1 || types.node_types.size() != 1) {
      reject("a walk on a graph with types needs {}: the edge types to follow in turn.",
             option_name("metapath"));
    }
    return {leg_on(types, kOnlyType, options.direction == Direction::kIn ? Side::kIn : Side::kOut)};
  }
  if (!types.is_typed) reject("{} needs a graph with types.", option_name("metapath"));
  std::vector<Leg> legs;
  std::optional<TypeIndex> at;
  if (!options.node_type.empty()) at = types.node_type_called(options.node_type);
  for (const std::string& name : options.metapath) {
    const TypeIndex type = types.edge_type_called(name);
    const Leg& leg = legs.emplace_back(leg_along(types, type));
    if (at.value_or(leg.from) != leg.from) {
      reject(
          "step {} of the metapath, {}, starts at {}, but the walk is then at {}.\nA metapath "
          "follows each edge type from its source to its target.",
          legs.size(), types.edge_types[type].name, types.node_types[leg.from].name,
          types.node_types[*at].name);
    }
    at = leg.to;
  }
  return legs;
}

std::vector<Leg> legs_of(const shard::Types& types, const Options& options,
                         const WalkOptions& walk) {
  std::vector<Leg> legs = legs_of(types, options);
  if (legs.back().to == legs.front().from || walk.length <= std::ssize(legs)) return legs;
  reject("the metapath runs from {} to {}, so it can't be repeated. Lead it back, or give {} {}.",
         types.node_types[legs.front().from].name, types.node_types[legs.back().to].name,
         option_name("length"), legs.size());
}

void check_against(const shard::Types& types, const Options& options) {
  if (!options.node_type.empty()) types.node_type_called(options.node_type);
  if (!options.edge_type.empty()) types.edge_type_called(options.edge_type);
  if (!options.metapath.empty()) legs_of(types, options);
  for (const auto& [name, fanout] : options.fanout_of) types.edge_type_called(name);
  if (!options.fanout.empty()) fanouts_by_type(types, options);
  const auto refuse = [](std::string_view option, std::string_view value) {
    reject("{} is not supported on a graph with types.", option_name(option, value));
  };
  if (!types.is_typed) return;
  if (options.strategy == Strategy::kLabor) refuse("strategy", "labor");
  if (options.subgraph == Subgraph::kInduced) refuse("subgraph", "induced");
}

}  // namespace farhop::sample
