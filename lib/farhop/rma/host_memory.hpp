// Memory that all ranks of a host address directly. It is mapped here and not by
// MPI_Win_allocate_shared for the reasons in docs/architecture.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace farhop::rma {

class Cluster;

inline const std::string kSharedMemoryFolder = "/dev/shm";
std::uint64_t free_shared_memory();
// Refuses to go on if this host has less room than this, in memory, under the job's limit or, if it
// has several ranks, for them to share. `advice` may add a sentence, given the room that there is.
void require_memory(const Cluster& cluster, std::uint64_t bytes,
                    const std::function<std::string(std::uint64_t)>& advice = {});

class HostMemory {
 public:
  // Collective. The ranks of a host ask for the same size, and each backs the range that it will
  // fill, so that those pages lie near its core. The memory starts as zeros.
  HostMemory(Cluster& cluster, std::uint64_t bytes, std::uint64_t own_begin, std::uint64_t own_end);

  std::byte* data() const { return data_; }

 private:
  void reserve_addresses(std::uint64_t bytes);

  std::shared_ptr<void> mapping_;
  std::byte* data_ = nullptr;
};

}  // namespace farhop::rma
