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
// an MPI window, in one passive-target epoch that lasts as long as the cluster.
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

}  // namespace farhop::rma
