// A stage before its weights are packed: what it gathers, what it does with that, and what it
// stores.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "farhop/model/gather.hpp"
#include "farhop/model/stage.hpp"

namespace farhop::model {

// What a stage's rows hold: the current values, then any that were kept for later stages.
struct RowLayout {
  struct Kept {
    std::size_t slot = 0;
    std::size_t first = 0;
    std::size_t width = 0;
  };

  DType dtype = DType::kFloat32;
  std::size_t width = 0;  // of the current values
  std::vector<Kept> kept;
};

// Values that a stage gathers for each target, from its own row or from its sources'.
struct Intake {
  Gather gather;
  Input sources;  // if it reads edges
  // Where the values go. Those of intakes without a slot lie side by side, as the current row.
  std::optional<std::size_t> slot;
};

struct Outline {
  std::size_t pass = 0;
  Input own;
  std::vector<Intake> intakes;
  std::vector<Operation> operations;  // none reads edges
  RowLayout output;
};

}  // namespace farhop::model
