#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace farhop::shard {

// Whether batches use the name for their structure, so that no tensor may have it.
inline bool is_batch_array(std::string_view name) {
  constexpr std::array<std::string_view, 9> kNames{
      "n_id",       "e_id",  "edge_index", "num_sampled_nodes", "num_sampled_edges",
      "seed_index", "batch", "edge_label", "edge_label_index"};
  return std::ranges::count(kNames, name) != 0;
}

}  // namespace farhop::shard
