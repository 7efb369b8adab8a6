#include <algorithm>
#include <array>

#include "partition/look_ahead.hpp"
#include "partition/row_cursor.hpp"
#include "partition/write/arrays.hpp"

namespace farhop::partition {
namespace {

using shard::Domain;

OutputArray offsets_array(const std::string& name, std::span<const EdgePosition> offsets,
                          const Numbering& numbering) {
  std::vector<std::uint64_t> rows = rows_by_part(numbering, Domain::kNodes);
  for (std::uint64_t& count : rows) ++count;
  return {name, {DType::kUint64}, rows, [&, offsets](const ByteSink& sink) {
            std::span<const EdgePosition> rest = offsets;
            for (const shard::Part& part : numbering.parts) {
              sink(bytes_of(rest.first(part.nodes + 1)));
              rest = rest.subspan(part.nodes);
            }
          }};
}

template <class Word>
OutputArray entries_array(PlacedEdges& edges, const Numbering& numbering, const RowOrder& order) {
  using Entry = std::array<Word, 2>;
  const DType type = sizeof(Word) == 4 ? DType::kUint32 : DType::kUint64;
  edges.expect_array();
  return {kOnlyEdges.array(shard::kInEdges),
          {type, {2}},
          rows_by_part(numbering, Domain::kEdges),
          [&](const ByteSink& sink) {
            const auto produce = [&](Slice slice, RowSorter& sorter) {
              edges.pass(slice, [&](std::span<const PlacedEdge> run) {
                for (std::size_t i = 0; i < run.size(); ++i) {
                  sorter.expect(coming(run, i).position);
                  look_ahead(numbering.to_shard, run, i, [](auto& one) { return one.edge.source; });
                  const Entry entry{numbering.to_shard[run[i].edge.source],
                                    static_cast<Word>(run[i].id)};
                  sorter.put(run[i].position, &entry);
                }
              });
            };
            order.stream(edges.size(), sizeof(Entry), produce, sink);
          }};
}

// `row_of(placed edge)` gives a row. Each node's out-edges are in input order.
template <class RowOf>
OutputArray out_edge_array(const std::string& name, const RowType& type, PlacedEdges& edges,
                           const Numbering& numbering, const RowOrder& order, RowOf row_of) {
  std::vector<std::uint64_t> rows;
  std::uint64_t node = 0;
  for (const shard::Part& part : numbering.parts) {
    rows.push_back(numbering.out_offsets[node + part.nodes] - numbering.out_offsets[node]);
    node += part.nodes;
  }
  edges.expect_array();
  return {name, type, rows, [&, row_of, bytes = type.bytes()](const ByteSink& sink) {
            RowSorter sorter{edges.size(), bytes, order.window_bytes, order.scratch};
            Buffer<EdgePosition> next = starts_in_input_order(numbering, numbering.out_offsets);
            edges.pass({0, edges.size()}, [&](std::span<const PlacedEdge> run) {
              for (const PlacedEdge& placed : run) {
                const auto row = row_of(placed);
                sorter.put(next[placed.edge.source]++, &row);
              }
            });
            sorter.drain(sink);
          }};
}

template <class Word>
std::vector<OutputArray> edge_arrays(PlacedEdges& edges, const Numbering& numbering,
                                     const RowOrder& order) {
  std::vector<OutputArray> arrays{entries_array<Word>(edges, numbering, order)};
  if (numbering.out_offsets.empty()) return arrays;
  const RowType entry = arrays.front().plan.row;
  arrays.push_back(out_edge_array(kOnlyEdges.array(shard::kOutEdges), entry, edges, numbering,
                                  order, [&](const PlacedEdge& placed) {
                                    return std::array<Word, 2>{
                                        numbering.to_shard[placed.edge.target],
                                        static_cast<Word>(placed.id)};
                                  }));
  arrays.push_back(out_edge_array(kOnlyEdges.array(shard::kOutPositions), {DType::kUint64}, edges,
                                  numbering, order,
                                  [](const PlacedEdge& placed) { return placed.position; }));
  arrays.push_back(
      offsets_array(kOnlyEdges.array(shard::kOutOffsets), numbering.out_offsets, numbering));
  return arrays;
}

OutputArray tensor_array(const Tensor& tensor, PlacedEdges& edges, const Numbering& numbering,
                         const RowOrder& order) {
  const bool of_nodes = tensor.domain == Domain::kNodes;
  if (!of_nodes) edges.expect_array();
  const auto fill = [&, of_nodes](const ByteSink& sink) {
    RowCursor input{tensor.file};
    const auto node_rows = [&](Slice slice, RowSorter& sorter) {
      for (std::uint64_t node = 0; node < tensor.file.rows(); ++node) {
        const NodeId number = numbering.to_shard[node];
        if (slice.holds(number)) sorter.put(number - slice.first, input.row(node));
      }
    };
    const auto edge_rows = [&](Slice slice, RowSorter& sorter) {
      edges.pass(slice, [&](std::span<const PlacedEdge> run) {
        for (const PlacedEdge& placed : run) sorter.put(placed.position, input.row(placed.id));
      });
    };
    // Each pass would transpose a file in Fortran order anew.
    const RowOrder chosen = tensor.file.layout().fortran_order ? order.in_one_pass() : order;
    const std::size_t row_bytes = tensor.file.row().bytes();
    of_nodes ? chosen.stream(tensor.file.rows(), row_bytes, node_rows, sink)
             : chosen.stream(edges.size(), row_bytes, edge_rows, sink);
  };
  OutputArray array{(of_nodes ? kOnlyNodes : kOnlyEdges).tensor_array(tensor.name),
                    tensor.file.row(), rows_by_part(numbering, tensor.domain), fill};
  array.plan.classes = tensor.classes;
  return array;
}

}  // namespace

std::vector<OutputArray> graph_arrays(PlacedEdges& edges, std::span<const Tensor> tensors,
                                      const Numbering& numbering, const RowOrder& order,
                                      bool wide_entries) {
  std::vector<OutputArray> arrays = wide_entries
                                        ? edge_arrays<std::uint64_t>(edges, numbering, order)
                                        : edge_arrays<std::uint32_t>(edges, numbering, order);
  for (const Tensor& tensor : tensors) {
    arrays.push_back(tensor_array(tensor, edges, numbering, order));
  }
  arrays.push_back(
      offsets_array(kOnlyEdges.array(shard::kInOffsets), numbering.offsets, numbering));
  return arrays;
}

}  // namespace farhop::partition
