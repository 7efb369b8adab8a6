// A model as the jobs run it: a chain of stages, each turning the rows of a node and of its
// in-neighbours into one new row. A stage sees addresses of rows, not where they came from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "farhop/core/buffer.hpp"

namespace farhop::model {

// Which edges a stage must be given.
enum class EdgeRule {
  kNone,        // none: it transforms each node's own row
  kAsStored,    // all, with self-loops and repeats
  kWeighted,    // as kAsStored, with the edges' weights as edge_scale, or none if they have none
  kNoLoops,     // all but self-loops, since it adds one loop itself
  kNormalized,  // as kNoLoops, with GCN's edge_scale and loop_scale
};

inline bool keeps_loops(EdgeRule rule) {
  return rule == EdgeRule::kAsStored || rule == EdgeRule::kWeighted;
}

// Some nodes with their in-edges. Target i has sources[offsets[i]] to sources[offsets[i + 1] - 1].
struct Neighborhoods {
  std::span<const Row> targets;
  std::span<const std::uint64_t> offsets;  // empty under kNone
  std::span<const Row> sources;
  std::span<const float> edge_scale;  // one for each source
  std::span<const float> loop_scale;  // one for each target
};

// One thread's reusable memory, for any stage of the plan that made it.
class Workspace {
 public:
  virtual ~Workspace() = default;
};

// Immutable, so threads share it. Every call runs on the calling thread alone. A target's result
// does not depend on which others are computed with it. Rows are aligned to their element type
// only.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual EdgeRule edge_rule() const = 0;
  // How many leading bytes of a source's row are read. A target's own row is read whole.
  virtual std::size_t message_bytes() const = 0;
  // The size of the rows it writes. Only the next stage knows their layout, except that the last
  // stage writes the model's output as float32.
  virtual std::size_t output_bytes() const = 0;

  // Writes a row for each target, one after another. Takes any number, and tiles them itself.
  virtual void run(const Neighborhoods& nodes, std::byte* out, Workspace& workspace) const = 0;

  // For one target whose sources are too many to hold at once: fold every piece of them, the first
  // with `first` set. Then give the last piece again to finish_hub, which reads only its target and
  // loop_scale. Nothing else may use the workspace in between.
  virtual void fold_hub(const Neighborhoods& piece, bool first, Workspace& workspace) const = 0;
  virtual void finish_hub(const Neighborhoods& piece, std::byte* out,
                          Workspace& workspace) const = 0;
};

// The first stage reads feature rows. As many stages use edges as the model has hops.
class Plan {
 public:
  virtual ~Plan() = default;

  virtual std::span<const std::unique_ptr<Stage>> stages() const = 0;
  virtual std::unique_ptr<Workspace> make_workspace() const = 0;
};

}  // namespace farhop::model
