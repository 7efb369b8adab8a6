// The arrays of a shard set, each with the means to stream its bytes. shard/manifest.hpp says what
// they hold. Each refers to the arguments that it was made from, and any thread may fill it, once.
#pragma once

#include <functional>
#include <vector>

#include "farhop/shard/writer.hpp"
#include "partition/input/graph.hpp"
#include "partition/write/numbering.hpp"
#include "partition/write/placed_edges.hpp"
#include "partition/write/row_order.hpp"

namespace farhop::partition {

inline const shard::Type kOnlyNodes{shard::Domain::kNodes, std::string{shard::kDefaultType}};
inline const shard::Type kOnlyEdges{shard::Domain::kEdges, std::string{shard::kDefaultType}};

struct OutputArray {
  using Fill = std::function<void(const ByteSink&)>;
  OutputArray(std::string name, RowType row, std::vector<std::uint64_t> rows, Fill filler)
      : plan{std::move(name), std::move(row), std::move(rows)}, fill{std::move(filler)} {}

  shard::ArrayPlan plan;
  Fill fill;
};

// The offsets and entries of the in-edges, any out-edges, and the tensors.
std::vector<OutputArray> graph_arrays(PlacedEdges& edges, std::span<const Tensor> tensors,
                                      const Numbering& numbering, const RowOrder& order,
                                      bool wide_entries);
// The maps between the user's ids and the shards' numbers.
std::vector<OutputArray> id_arrays(const NodeIds& ids, const Numbering& numbering);

// The number of nodes, or of in-edges, in each part.
inline std::vector<std::uint64_t> rows_by_part(const Numbering& numbering, shard::Domain domain) {
  std::vector<std::uint64_t> rows;
  rows.reserve(numbering.parts.size());
  for (const shard::Part& part : numbering.parts) {
    rows.push_back(domain == shard::Domain::kNodes ? part.nodes : part.edges);
  }
  return rows;
}

}  // namespace farhop::partition
