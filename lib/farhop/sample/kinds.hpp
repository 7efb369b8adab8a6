// The choices that a sampler offers. docs/sampling.md gives their meanings.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace farhop {

enum class Strategy {
  kRandom,  // uniform, or in proportion to the weights if there are any
  kTop,     // the heaviest
  kLast,    // the latest
  kLabor,   // layer-neighbour sampling
};

// Which of a node's edges are followed.
enum class Direction { kIn, kOut, kBoth };

enum class Subgraph {
  kDirectional,    // the edges that were drawn
  kInduced,        // every edge between the batch's nodes
  kBidirectional,  // the drawn edges and their reverses, each pair of nodes once
};

// The edges that a batch of links leaves out.
enum class Exclude { kNone, kLinks, kLinksAndReverses };

enum class NegativeMode {
  kBinary,   // a negative is a pair of nodes, with the label 0
  kTriplet,  // it is another target for its link's source
};

// How a list of seeds is put in order before it is cut into batches.
enum class Order {
  kGiven,
  kLocal,  // grouped by shard, and otherwise as given
};

// How the ranks share a loader's seeds.
enum class Split {
  kNone,  // each rank goes through the seeds that it has passed
  kEven,  // all pass the same seeds, and each gets its share in equally many batches
};

// A fanout for each of some edge types, by name.
using FanoutOf = std::map<std::string, std::vector<std::int64_t>>;

// An integer stays one, since a double can't hold a time in nanoseconds.
using Time = std::variant<std::int64_t, double>;

}  // namespace farhop
