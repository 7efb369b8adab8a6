// Private to this folder. Where the transport only emulates RMA, the owner's progress thread is
// doing the work of a get anyway, and packs scattered pieces far faster than MPI's datatypes do.
#pragma once

#include <span>

#include "farhop/rma/completion.hpp"
#include "farhop/rma/extent.hpp"
#include "farhop/rma/window.hpp"

namespace farhop::rma {

void serve_gathers(Runtime& runtime);

// The caller holds the MPI lock. `out` has the size of all the extents together.
void ask_owner(const Window& window, int rank, std::span<const Extent> extents,
               std::span<std::byte> out, Completion& completion);

}  // namespace farhop::rma
