// The options that name types, as they apply to one graph. Each of these refuses a name that the
// graph doesn't have.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "farhop/sample/options.hpp"
#include "farhop/shard/types.hpp"
#include "farhop/store/side.hpp"

namespace farhop::sample {

struct SeedTypes {
  TypeIndex nodes = kOnlyType;     // of the seeds, or of the links' sources
  TypeIndex targets = kOnlyType;   // of the links' targets; without links, the same as `nodes`
  std::optional<TypeIndex> links;  // their edge type
};

SeedTypes seed_types(const shard::Types& types, const Options& options, bool are_links);

// For each edge type, a count for each hop. They refer to the options.
std::vector<std::span<const std::int64_t>> fanouts_by_type(const shard::Types& types,
                                                           const Options& options);

// One step of a walk: the lists that it draws from, and the node types that it joins.
struct Leg {
  TypeIndex edge_type;
  store::Side side;
  TypeIndex from;
  TypeIndex to;
};

// The steps that a walk repeats. Without a metapath that is one, on the graph's only edge type.
std::vector<Leg> legs_of(const shard::Types& types, const Options& options);
// Also refuses walks that would go on past the end of a metapath that doesn't return to its start.
std::vector<Leg> legs_of(const shard::Types& types, const Options& options,
                         const WalkOptions& walk);

// Refuses what doesn't fit the graph's types, whatever the seeds are.
void check_against(const shard::Types& types, const Options& options);

}  // namespace farhop::sample
