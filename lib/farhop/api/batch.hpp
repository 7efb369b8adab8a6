// Nodes, sampled subgraphs and rows. None of them ever changes, and copies share their memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "farhop/core/dtype.hpp"

namespace farhop {

namespace api {
struct Access;
struct BatchState;
struct NodesState;
struct RowsState;
}  // namespace api

// A list of nodes by the user's ids, repeats allowed. The integer 7 and the text "7" are one id.
// A batch's list knows where its nodes lie, so using it costs no look-up.
class Nodes {
 public:
  Nodes();
  Nodes(std::vector<std::int64_t> ids);
  Nodes(std::span<const std::int64_t> ids);
  Nodes(std::initializer_list<std::int64_t> ids);
  Nodes(std::vector<std::string> ids);
  Nodes(std::initializer_list<std::string> ids);

  std::size_t size() const;
  // The first refuses an id that is text. For a sampler's batch each call pulls the ids, which a
  // loader's batch holds.
  std::vector<std::int64_t> integer_ids() const;
  std::vector<std::string> text_ids() const;

 private:
  friend api::Access;
  Nodes(const api::Access& key, std::shared_ptr<const api::NodesState> state);
  std::shared_ptr<const api::NodesState> state_;
};

// The edges of a batch, in its order.
class Edges {
 public:
  std::size_t size() const;
  // PyG's e_id: each edge's row in the input.
  std::span<const std::int64_t> ids() const;

 private:
  friend api::Access;
  Edges(const api::Access& key, std::shared_ptr<const api::BatchState> state);
  std::shared_ptr<const api::BatchState> state_;
};

// Rows of a tensor, one after another in this rank's own memory. Its spans last as long as it does.
class Rows {
 public:
  std::size_t size() const;
  const RowType& type() const;
  std::size_t width() const { return type().width(); }

  std::span<const std::byte> bytes() const;
  // Refuses a T that is not the rows' type.
  template <class T>
  std::span<const T> values() const {
    static_assert(std::is_arithmetic_v<T>);
    require_type(std::is_floating_point_v<T>, std::is_signed_v<T>, sizeof(T));
    return {reinterpret_cast<const T*>(bytes().data()), size() * width()};
  }
  // Converts from any type, such as float16.
  std::vector<float> to_floats() const;

 private:
  friend api::Access;
  Rows(const api::Access& key, std::shared_ptr<const api::RowsState> state);
  void require_type(bool floating, bool has_sign, std::size_t element_bytes) const;
  std::shared_ptr<const api::RowsState> state_;
};

// A sampled subgraph, laid out as by PyG's NeighborLoader. Its spans last as long as it does.
class Batch {
 public:
  // In a graph with types: the part that is of a node type, or else of an edge type, as in
  // of("user").nodes() and of("rates").edge_index(). What describes the seeds, such as input_id(),
  // is found in the whole batch too.
  Batch of(const std::string& type) const;

  // PyG's n_id: the distinct seeds in order, then the other nodes as they were found.
  Nodes nodes() const;
  Edges edges() const;
  // 2 x E positions in nodes(), hop by hop: E sources, then their E targets.
  std::span<const std::int64_t> edge_index() const;
  // The distinct seeds, then the nodes that each hop added.
  std::span<const std::int64_t> num_sampled_nodes() const;
  // Empty for an induced or bidirectional subgraph, whose edges are sorted by target.
  std::span<const std::int64_t> num_sampled_edges() const;
  // For each seed as given, its position in nodes().
  std::span<const std::int64_t> seed_index() const;
  // In a disjoint batch, the seed or link that each node belongs to.
  std::span<const std::int64_t> batch() const;
  // For links: 2 x L positions in nodes(), and L labels. Negatives come last, with the label 0.
  // Triplets have the arrays src_index, dst_pos_index and dst_neg_index in their place.
  std::span<const std::int64_t> edge_label_index() const;
  std::span<const float> edge_label() const;

  // From a loader: each seed's place in the list that the loader was given, and with a `time` the
  // time that it was sampled at, as int64 or float64.
  std::span<const std::int64_t> input_id() const;
  Rows seed_time() const;

  // All of its arrays, by the names that `farhop sample` writes them under. A loader's batch also
  // has n_id, its tensors and its seeds' columns. Rows keep their own array's memory, and no other.
  // In a whole batch of a graph with types, the names are paths such as nodes/user/x.
  std::vector<std::string> array_names() const;
  Rows array(const std::string& name) const;
  // For ids or a column that is text, which array() refuses. Text walks come one after another.
  bool is_text(const std::string& name) const;
  std::span<const std::string> texts(const std::string& name) const;

 private:
  friend api::Access;
  Batch(const api::Access& key, std::shared_ptr<const api::BatchState> state);
  std::shared_ptr<const api::BatchState> state_;
};

}  // namespace farhop
