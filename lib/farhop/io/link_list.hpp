// Lists of links as users save them: a table like an edge list, or a 2 x E or E x 2 array.
#pragma once

#include "farhop/io/node_list.hpp"

namespace farhop::io {

struct Links {
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  std::vector<float> labels;  // from a table's column `label` or `edge_label`, or else 1
};

// Where the ids of each end are looked up. Notes go to that of the sources.
struct LinkDirectories {
  LinkDirectories(NodeDirectory both) : sources{both}, targets{std::move(both)} {}
  LinkDirectories(NodeDirectory from, NodeDirectory to)
      : sources{std::move(from)}, targets{std::move(to)} {}

  NodeDirectory sources;
  NodeDirectory targets;
};

// As read_node_list. For a table, FILE:A,B names the columns of source and target. Without that,
// columns that are named after the two ends' types are taken, in either order.
void read_link_list(const Path& path, const LinkDirectories& graph,
                    const std::function<void(const Links&)>& sink, const OtherColumns& others = {});

}  // namespace farhop::io
