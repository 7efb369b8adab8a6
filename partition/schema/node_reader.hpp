#pragma once

#include <string>
#include <vector>

#include "partition/schema/node_keys.hpp"
#include "partition/schema/type_tensors.hpp"

namespace farhop::partition {

// Reads one node type: its files at once, and its tensors' rows once the edges have named any
// further nodes.
class NodeReader {
 public:
  NodeReader(const NodeSchema& schema, const io::Path& scratch, const Messages& say);

  const NodeSchema& schema() const { return schema_; }
  NodeKeys& keys() { return keys_; }
  bool has_row_numbers() const { return has_row_numbers_; }

  // Adds the type to `graph`, says what it has, and returns what NodeKeys::finish gives.
  std::vector<NodeId> finish(Graph& graph);

 private:
  // Rows that come with ids.
  struct Join {
    std::vector<PieceInput*> pieces;
    ColumnGroup* group = nullptr;  // unless it is a whole file
    std::vector<NodeId> nodes;     // of each row
    std::vector<bool> has_row;     // by node
  };

  void read_own_table();
  void read_other_table(ColumnGroup& group);
  void join_whole(PieceInput& input, const UserIds& ids);
  TableSeries series_of(const ColumnGroup& group) const;
  void fix_rows(std::uint64_t count, const io::Path& source, std::string origin);
  void add_row(Join& join, const std::string& id);
  void finish_join(Join& join, const NodeIds& ids, std::span<const NodeId> numbers) const;
  TensorPart read_mask(const TensorPiece& piece, const NodeIds& ids) const;

  const NodeSchema& schema_;
  io::Path scratch_;
  const Messages& say_;
  NodeKeys keys_;
  TypeTensors tensors_;
  std::vector<Join> joins_;
  bool has_row_numbers_ = false;  // as its ids
};

}  // namespace farhop::partition
