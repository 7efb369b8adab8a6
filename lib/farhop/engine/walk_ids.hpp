#pragma once

#include <vector>

#include "farhop/sample/walker.hpp"

namespace farhop::engine {

inline constexpr std::int64_t kDeadEnd = -1;

// The ids of walks' nodes, whose type may change with each step. If any of those types has text
// ids, all are given as text.
class WalkIds {
 public:
  WalkIds(const store::Store& store, const sample::AllOptions& options);

  // The n-th node of a walk has its id in maps()[n % maps().size()].
  const std::vector<const store::IdMap*>& maps() const { return maps_; }
  // The most nodes in a walk.
  std::size_t width() const { return width_; }
  bool is_text() const { return is_text_; }

  UserIds of(const sample::PackedWalks& walks) const;
  // For text ids, and whole rows of nodes. A kDeadEnd gives empty text.
  TextIds texts_of(std::span<const std::int64_t> rows) const;

 private:
  std::vector<const store::IdMap*> maps_;
  std::size_t width_;
  bool is_text_;
};

}  // namespace farhop::engine
