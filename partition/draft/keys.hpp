// Guesses which tables hold nodes and which hold edges, and what their keys refer to.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "partition/draft/profile.hpp"

namespace farhop::partition {

struct KeyGuess {
  const ColumnProfile* column;
  std::string type;  // of the nodes that it names
  std::string reason;
  bool has_unknown = false;  // values that match no node
};

struct TableGuess {
  enum Role {
    kNodes,        // each key is an edge type
    kEdges,        // between its two keys
    kMoreColumns,  // for the nodes of its one key
  };

  const TableProfile* table;
  Role role = kNodes;
  std::string type;  // for kNodes
  const ColumnProfile* id = nullptr;
  std::vector<KeyGuess> keys;

  bool is_key(const ColumnProfile& column) const;
};

std::vector<TableGuess> guess_keys(std::span<const TableProfile> tables);

}  // namespace farhop::partition
