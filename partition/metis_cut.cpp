#include "partition/metis_cut.hpp"

#include <fcntl.h>
#include <metis.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <new>
#include <type_traits>

#include "farhop/core/fail.hpp"
#include "farhop/core/random.hpp"

namespace farhop::partition {
namespace {

// METIS prints its warnings to standard output, which is for results.
class MutedOutput {
 public:
  MutedOutput() : saved_{dup(STDOUT_FILENO)} {
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    redirect_to(nowhere);
  }
  MutedOutput(const MutedOutput&) = delete;
  MutedOutput& operator=(const MutedOutput&) = delete;
  ~MutedOutput() { redirect_to(saved_); }

 private:
  static void redirect_to(int descriptor) {
    if (descriptor < 0) return;
    std::fflush(stdout);
    dup2(descriptor, STDOUT_FILENO);
    close(descriptor);
  }

  int saved_;
};

// Sites also build METIS with 64-bit indices, and then the arrays are widened.
template <class Values>
auto as_indices(Values values) {
  if constexpr (std::is_same_v<typename Values::value_type, idx_t>) {
    return values;
  } else {
    return std::vector<idx_t>(values.begin(), values.end());
  }
}

}  // namespace

std::vector<PartId> metis_cut(WeightedGraph graph, PartId parts, std::uint64_t seed) {
  auto offsets = as_indices(std::move(graph.offsets));
  auto neighbors = as_indices(std::move(graph.neighbors));
  auto edge_weights = as_indices(std::move(graph.edge_weights));
  auto vertex_weights = as_indices(std::move(graph.vertex_weights));
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_SEED] = static_cast<idx_t>(make_key(seed) >> 33);

  auto vertices = static_cast<idx_t>(offsets.size() - 1);
  auto part_count = static_cast<idx_t>(parts);
  idx_t constraints = WeightedGraph::kConstraints;
  idx_t cut = 0;
  std::vector<idx_t> assignment(vertices);
  const MutedOutput muted;
  const int status = METIS_PartGraphKway(
      &vertices, &constraints, offsets.data(), neighbors.data(), vertex_weights.data(), nullptr,
      edge_weights.data(), &part_count, nullptr, nullptr, options.data(), &cut, assignment.data());
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc{};
  // METIS catches SIGTERM for its own use, and then returns this too.
  if (status != METIS_OK) fail("METIS was stopped, or failed, with status {}.", status);
  return {assignment.begin(), assignment.end()};
}

}  // namespace farhop::partition
