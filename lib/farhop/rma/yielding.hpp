// Private to this folder.
#pragma once

namespace farhop::rma {

// While one lives, Open MPI gives up the core whenever it has nothing to do. A blocking collective
// needs that, or ranks that share a core spin through each other's time slices. The progress thread
// must not have it, since it would yield with the MPI lock held. Use it under that lock.
class Yielding {
 public:
  // Before MPI starts. Returns whether the library lets us switch. Without this call, or if not,
  // objects of this class do nothing.
  static bool take_control();

  Yielding();
  Yielding(const Yielding&) = delete;
  ~Yielding();
};

}  // namespace farhop::rma
