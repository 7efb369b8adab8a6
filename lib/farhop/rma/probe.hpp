#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "farhop/rma/reads.hpp"
#include "farhop/rma/window.hpp"

namespace farhop::rma {

// A window of known bytes, for checking and timing reads between hosts.
class Probe {
 public:
  // Collective.
  explicit Probe(Cluster& cluster);

  static constexpr std::uint64_t kSliceBytes = 1 << 20;

  // A rank on the next host. In a job on one host there is none.
  std::optional<int> partner() const;
  // Reads evenly spread pieces from a rank on another host, and returns the seconds that took.
  // Throws if the bytes are wrong. `bytes` is a multiple of 8.
  double time_read(int rank, std::uint64_t pieces, std::uint64_t bytes);
  // The same for one row, read as those of a writable tensor are.
  double time_atomic_read(int rank, std::uint64_t bytes);
  // Collective, in a job on several hosts. As the function below.
  void choose_gather(std::optional<Gather> forced);
  // The one-sided component that MPI chose for the window, such as "pt2pt". Empty on one host.
  std::string component() const;

 private:
  // Nothing if the bytes are wrong.
  std::optional<double> try_read(int rank, std::uint64_t pieces, std::uint64_t bytes);
  // Collective. Each host's best time for a kind of read, or none if one got wrong bytes.
  std::vector<double> try_on_hosts(Gather gather);
  void require_sound_writes();
  [[noreturn]] void fail_at(int rank, const char* operation) const;

  Window window_;
  Reads reads_;
  std::uint64_t rounds_ = 0;
};

// Collective. Sets the cluster's way of gathering to one that returns the right bytes: `forced` if
// that does, or else the faster. Throws if none does.
void choose_gather(Cluster& cluster, std::optional<Gather> forced);

}  // namespace farhop::rma
