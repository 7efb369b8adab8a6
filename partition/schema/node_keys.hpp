#pragma once

#include <optional>
#include <string>
#include <vector>

#include "farhop/io/text_table.hpp"
#include "partition/input/node_index.hpp"

namespace farhop::partition {

// Finds one type's nodes by the ids in edges and in the tables of tensors. Unless the nodes have
// been fixed, each new id adds one, and numbers are provisional until finish().
class NodeKeys {
 public:
  explicit NodeKeys(std::string type) : type_{std::move(type)} {}
  NodeKeys(const NodeKeys&) = delete;

  // `origin` is such as "the rows of x.npy".
  void fix(NodeIds ids, std::string origin);
  bool is_fixed() const { return index_.has_value(); }
  const std::string& origin() const { return origin_; }
  std::uint64_t size() const { return is_fixed() ? ids_.count : mapper_.size(); }

  // These give kNoNode for an id that is no node, or is missing. They may throw BadId.
  NodeId find(std::int64_t id) {
    if (index_) return index_->find(id);
    return mapper_.takes_integers() ? mapper_.number(id) : mapper_.number(std::to_string(id));
  }
  NodeId find(const std::string& field);
  // Whether a field that gave kNoNode stands for no id, as NULL does.
  static bool is_missing(const std::string& field) {
    return field.empty() || io::is_missing_number(field);
  }
  // What is wrong with any other such field, as a sentence.
  std::string why_unknown(const std::string& field) const;

  // Notes a column of keys whose first rows are all integers, in case others turn out to be text.
  void see_column(const io::TextTable& table, std::size_t column);
  const std::string& column_of_integers() const { return column_of_integers_; }

  // Gives the final number for each provisional one, or none if they are the same.
  NodeIds finish(std::vector<NodeId>& numbers);

 private:
  std::string type_;
  std::string origin_;
  std::string column_of_integers_;
  NodeIds ids_;
  std::optional<NodeIndex> index_;
  IdMapper mapper_;
};

}  // namespace farhop::partition
