#pragma once

#include <string>
#include <vector>

#include "farhop/sample/keys.hpp"

namespace farhop::sample {

// The tensors that the option `time` names, in every type that has one. Their times, and the
// seeds', are compared as keys of one kind.
class Times {
 public:
  // The store has loaded at least one of them.
  Times(const store::Store& store, const std::string& name);

  const std::string& name() const { return tensors_.front()->name; }
  const std::vector<const store::Tensor*>& tensors() const { return tensors_; }
  // That of all tensors, or float64 if they differ and any holds floats.
  DType dtype() const { return dtype_; }
  // Null if that type has no times.
  const store::Tensor* of(shard::Domain domain, TypeIndex type) const;

  // The largest key whose time is at most `time`, or if `strictly` less.
  Key key_of(Time time, bool strictly) const;
  // The same for the nodes' own times.
  void read_keys(const store::Tensor& times, std::span<const NodeId> nodes, bool strictly,
                 std::span<Key> out) const;
  // The keys of the edges at these positions.
  std::vector<Key> edge_keys(const store::Tensor& times, std::span<const EdgePosition> edges) const;

  // Earliest first, by the edge's time or its neighbour's, and by the later if both have one.
  // Nothing if neither has. The rule refers to this object.
  std::optional<store::SortedLists::Rule> order(TypeIndex edge_type, TypeIndex neighbors) const;

 private:
  const shard::Manifest& manifest_;
  std::vector<const store::Tensor*> tensors_;
  DType dtype_;
};

// For seeds of a type that has no times of its own. The message ends with what they `need`.
[[noreturn]] void reject_untimed_seeds(const shard::Types& types, const std::string& time,
                                       TypeIndex node_type, std::string_view need);

}  // namespace farhop::sample
