// Rows of floats that many ranks change at once. Each element is read or changed atomically, and a
// row as a whole is not. Memory that is used so must be used in no other way at the same time.
#pragma once

#include <cstdint>
#include <span>

#include "farhop/rma/turns.hpp"
#include "farhop/rma/window.hpp"

namespace farhop::rma {

struct Place {
  int rank;
  std::uint64_t offset;
};

// The places are distinct and grouped by rank. `rows` has an equal share for each.
void read_float_rows(const Window& window, std::span<const Place> places, std::span<float> rows);
// Once it returns, every later read by any rank sees the change. `turns` may be null if all
// updates of these places are of one kind.
void update_float_rows(const Window& window, std::span<const Place> places,
                       std::span<const float> rows, Update update, const Turns* turns);

}  // namespace farhop::rma
