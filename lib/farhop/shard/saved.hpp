// Node tensors that jobs save beside a shard set, which itself never changes. Each is a file of its
// own that is never changed either; renaming a new index over the old one publishes them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "farhop/shard/manifest.hpp"

namespace farhop::shard {

inline constexpr std::string_view kSavedIndexName = "tensors.json";

// Empty if nothing is saved in the folder.
std::string read_saved_text(const io::Path& folder);
// Refuses tensors that were saved from another shard set.
Catalog parse_saved(std::string_view text, const io::Path& folder, const Manifest& manifest);

struct TensorToSave {
  std::string name;
  RowType row;
  // Fills `out` with the rows of consecutive nodes.
  std::function<void(std::uint64_t first, std::span<std::byte> out)> read;
};

// Fails now if the folder can't be saved to, so that a long run doesn't find out at its end.
void check_can_save(const io::Path& folder);
// Saves them all or none, in place of any of the same names, and keeps the folder's others.
// Savers to one folder take turns.
void save_tensors(const io::Path& folder, const Manifest& manifest,
                  std::span<const TensorToSave> tensors);

}  // namespace farhop::shard
