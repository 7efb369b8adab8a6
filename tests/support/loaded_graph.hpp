#pragma once

#include <fstream>

#include "farhop/store/store.hpp"
#include "support/ranks.hpp"
#include "support/synthetic.hpp"

namespace farhop::test {

// These three are collective. A name in the shared folder that no earlier call gave.
inline io::Path fresh_path(const std::string& ending = "") {
  static int count = 0;
  return shared_folder() / (std::to_string(++count) + ending);
}

inline io::Path written(const SyntheticGraph& graph, std::size_t parts) {
  io::Path folder = fresh_path();
  cluster().agree_on_root([&] { graph.write(folder, parts); });
  return folder;
}

inline io::Path written(const std::string& text) {
  io::Path file = fresh_path(".csv");
  cluster().agree_on_root([&] { std::ofstream{file} << text; });
  return file;
}

// Collective. A synthetic graph in a store.
struct LoadedGraph {
  LoadedGraph(const SyntheticGraph& graph, std::size_t parts, store::Holders holders = {})
      : shards{cluster(), written(graph, parts), holders, 2},
        store{shards, {.tensors = shards.manifest().tensors()}} {}

  store::Shards shards;
  store::Store store;
};

}  // namespace farhop::test
