#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "farhop/rma/cluster.hpp"

namespace farhop::rma {

struct Exposed;

// Memory of which each rank owns a slice, and any rank reaches all. The slices of one host lie end
// to end in rank order and are plain memory to its ranks. Those of other hosts are reached through
// an MPI window, in one passive-target epoch that lasts until free_windows, or else until the
// cluster finishes.
class Window {
 public:
  // Collective, with the same sizes on every rank. The memory starts as zeros.
  Window(Cluster& cluster, std::span<const std::uint64_t> slice_bytes);

  Cluster& cluster() const { return *cluster_; }
  // Null for a rank on another host.
  std::byte* slice(int rank) const { return slices_[rank]; }

  // Returns once the bytes are in place. Readers must learn of that by a counter or a barrier.
  void write(int rank, std::uint64_t offset, std::span<const std::byte> bytes) const;
  // Atomic, and returns the old value. A word that is used so must be used in no other way.
  std::int64_t fetch_add(int rank, std::uint64_t offset, std::int64_t amount) const;

  // For this folder only.
  const Exposed& exposed() const { return *exposed_; }
  std::uint32_t index() const { return index_; }
  // Where a byte of a rank's slice is in that rank's MPI window.
  std::int64_t displacement(int rank, std::uint64_t offset) const {
    return static_cast<std::int64_t>(leads_[rank] + offset);
  }
  void flush(int rank) const;
  // Under the MPI lock, after starting an accumulation that others may follow before it is done.
  void end_accumulation(int rank) const;

 private:
  Cluster* cluster_;
  Exposed* exposed_ = nullptr;
  std::uint32_t index_ = 0;
  std::vector<std::byte*> slices_;
  // A rank's MPI window starts this many bytes before its slice, at the start of a page. MPICH over
  // UCX rounds a window's address down, and then misplaces every access.
  std::vector<std::uint32_t> leads_;
};

// Collective. Memory that a host's ranks share and no other host reaches, which is freed like any
// window. The ranks of a host ask for the same size, and one of them says that it will fill it.
std::byte* host_only_window(Cluster& cluster, std::uint64_t bytes, bool is_filled_here);

// Windows are numbered from 0 as they are made, alike on every rank. This is the next number.
std::uint32_t windows_made(const Cluster& cluster);
// Collective. Waits until every rank has stopped using those windows, and gives their memory back.
void free_windows(Cluster& cluster, std::span<const std::uint32_t> numbers);

}  // namespace farhop::rma
