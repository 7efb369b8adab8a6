// This host's network cards that can do RDMA, and the locked memory that they need.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace farhop::rma {

// Such as mlx5_0.
std::vector<std::string> rdma_devices();
// Whether one of them has a port that is not down.
bool has_live_rdma_device();
// Whether this process has one open, which only MPI would do.
bool uses_rdma_device();

// Nothing if there is no limit.
std::optional<std::uint64_t> locked_memory_limit();
// To the hard limit. Slurm passes on the login node's soft one, which is often 8 MiB or less.
void raise_locked_memory_limit();
// Says that `bytes` are over the limit, and the cure.
std::string locked_memory_advice(std::uint64_t bytes, std::uint64_t limit);
// Throws if an RDMA device is in use and can't pin this many bytes, at which MPI may crash.
void require_locked_memory(std::uint64_t bytes);

}  // namespace farhop::rma
