#include <algorithm>
#include <array>
#include <limits>

#include "partition/arrays.hpp"
#include "partition/row_cursor.hpp"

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
OutputArray entries_array(PlacedEdges& edges, const Numbering& numbering,
                          const Workspace& workspace) {
  using Entry = std::array<Word, 2>;
  const DType type = sizeof(Word) == 4 ? DType::kUint32 : DType::kUint64;
  edges.expect_pass();
  return {shard::kInEdges,
          {type, {2}},
          rows_by_part(numbering, Domain::kEdges),
          [&](const ByteSink& sink) {
            RowSorter sorter{edges.size(), sizeof(Entry), workspace.window_bytes, workspace.folder};
            edges.pass([&](EdgePosition at, Edge edge, std::uint64_t id) {
              const Entry entry{numbering.to_shard[edge.source], static_cast<Word>(id)};
              sorter.put(at, &entry);
            });
            sorter.drain(sink);
          }};
}

// `row_of(in-edge position, edge, id)` gives a row. Each node's out-edges are in input order.
template <class RowOf>
OutputArray out_edge_array(const std::string& name, const RowType& type, PlacedEdges& edges,
                           const Numbering& numbering, const Workspace& workspace, RowOf row_of) {
  std::vector<std::uint64_t> rows;
  std::uint64_t node = 0;
  for (const shard::Part& part : numbering.parts) {
    rows.push_back(numbering.out_offsets[node + part.nodes] - numbering.out_offsets[node]);
    node += part.nodes;
  }
  edges.expect_pass();
  return {name, type, rows, [&, row_of, bytes = type.bytes()](const ByteSink& sink) {
            RowSorter sorter{edges.size(), bytes, workspace.window_bytes, workspace.folder};
            Buffer<EdgePosition> next = starts_in_input_order(numbering, numbering.out_offsets);
            edges.pass([&](EdgePosition at, Edge edge, std::uint64_t id) {
              const auto row = row_of(at, edge, id);
              sorter.put(next[edge.source]++, &row);
            });
            sorter.drain(sink);
          }};
}

template <class Word>
std::vector<OutputArray> edge_arrays(PlacedEdges& edges, const Numbering& numbering,
                                     const Workspace& workspace) {
  std::vector<OutputArray> arrays{entries_array<Word>(edges, numbering, workspace)};
  if (numbering.out_offsets.empty()) return arrays;
  const RowType entry = arrays.front().plan.row;
  arrays.push_back(out_edge_array(shard::kOutEdges, entry, edges, numbering, workspace,
                                  [&](EdgePosition, Edge edge, std::uint64_t id) {
                                    return std::array<Word, 2>{numbering.to_shard[edge.target],
                                                               static_cast<Word>(id)};
                                  }));
  arrays.push_back(out_edge_array(shard::kOutPositions, {DType::kUint64}, edges, numbering,
                                  workspace,
                                  [](EdgePosition at, Edge, std::uint64_t) { return at; }));
  arrays.push_back(offsets_array(shard::kOutOffsets, numbering.out_offsets, numbering));
  return arrays;
}

OutputArray tensor_array(const Tensor& tensor, PlacedEdges& edges, const Numbering& numbering,
                         const Workspace& workspace) {
  const bool of_nodes = tensor.domain == Domain::kNodes;
  if (!of_nodes) edges.expect_pass();
  const auto fill = [&, of_nodes](const ByteSink& sink) {
    RowCursor input{tensor.file};
    RowSorter sorter{of_nodes ? tensor.file.rows() : edges.size(), tensor.file.row().bytes(),
                     workspace.window_bytes, workspace.folder};
    if (of_nodes) {
      for (std::uint64_t node = 0; node < tensor.file.rows(); ++node) {
        sorter.put(numbering.to_shard[node], input.row(node));
      }
    } else {
      edges.pass([&](EdgePosition at, Edge, std::uint64_t id) { sorter.put(at, input.row(id)); });
    }
    sorter.drain(sink);
  };
  return {shard::tensor_array(tensor.domain, tensor.name), tensor.file.row(),
          rows_by_part(numbering, tensor.domain), fill};
}

}  // namespace

std::vector<OutputArray> graph_arrays(PlacedEdges& edges, std::span<const Tensor> tensors,
                                      const Numbering& numbering, const Workspace& workspace) {
  const bool narrow =
      !workspace.wide_entries && edges.input_size() <= std::numeric_limits<std::uint32_t>::max();
  std::vector<OutputArray> arrays = narrow
                                        ? edge_arrays<std::uint32_t>(edges, numbering, workspace)
                                        : edge_arrays<std::uint64_t>(edges, numbering, workspace);
  for (const Tensor& tensor : tensors) {
    arrays.push_back(tensor_array(tensor, edges, numbering, workspace));
  }
  arrays.push_back(offsets_array(shard::kInOffsets, numbering.offsets, numbering));
  return arrays;
}

}  // namespace farhop::partition
