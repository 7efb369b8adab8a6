#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

#include "farhop/core/buffer.hpp"
#include "farhop/core/ids.hpp"

namespace farhop::partition {

// What a vertex stands for, or a part holds. A cut balances each kind that the graph has any of:
// nodes, in-edges, seeds, and the nodes of each large type.
struct Load {
  enum Kind : std::size_t { kNodes, kEdges, kSeeds, kFirstType };
  // Each further constraint costs METIS some of the cut's quality.
  static constexpr std::size_t kMostTypes = 8;
  static constexpr std::size_t kKinds = kFirstType + kMostTypes;

  std::array<std::uint64_t, kKinds> kinds{};

  Load operator+(Load other) const {
    std::ranges::transform(kinds, other.kinds, other.kinds.begin(), std::plus{});
    return other;
  }
  Load operator-(Load other) const {
    std::ranges::transform(kinds, other.kinds, other.kinds.begin(), std::minus{});
    return other;
  }
};

// A load for each vertex, with room only for the types that are balanced.
class Loads {
 public:
  Loads(NodeId vertices, std::size_t types)
      : types_{types}, common_(vertices, Common{}), of_types_(vertices * types, 0) {}

  NodeId size() const { return static_cast<NodeId>(common_.size()); }
  std::size_t types() const { return types_; }

  Load operator[](NodeId vertex) const {
    const Common& common = common_[vertex];
    Load load{{common.nodes, common.edges, common.seeds}};
    std::copy_n(of_types_.data() + vertex * types_, types_, &load.kinds[Load::kFirstType]);
    return load;
  }
  void add(NodeId vertex, const Load& load) {
    common_[vertex].nodes += load.kinds[Load::kNodes];
    common_[vertex].seeds += load.kinds[Load::kSeeds];
    common_[vertex].edges += load.kinds[Load::kEdges];
    for (std::size_t type = 0; type < types_; ++type) {
      of_types_[vertex * types_ + type] += load.kinds[Load::kFirstType + type];
    }
  }

 private:
  struct Common {
    std::uint32_t nodes = 0;
    std::uint32_t seeds = 0;
    std::uint64_t edges = 0;
  };

  std::size_t types_;
  Buffer<Common> common_;
  Buffer<std::uint32_t> of_types_;
};

}  // namespace farhop::partition
