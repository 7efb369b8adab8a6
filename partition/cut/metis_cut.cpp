#include "partition/cut/metis_cut.hpp"

#include <fcntl.h>
#include <metis.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <new>
#include <numeric>

#include "farhop/core/fail.hpp"
#include "farhop/core/random.hpp"
#include "partition/cut/tally.hpp"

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

// Symmetric, and without self-loops or repeats, as METIS needs and doesn't check.
struct MetisGraph {
  std::vector<idx_t> offsets{0};
  std::vector<idx_t> neighbors;
  std::vector<idx_t> weights;
};

std::uint64_t total_weight(const Adjacency& graph) {
  std::uint64_t total = 0;
  for (std::size_t index = 0; index < graph.pages(); ++index) {
    graph.read(index, [&](const Page& page) {
      total += page.weights.empty()
                   ? page.neighbors.size()
                   : std::accumulate(page.weights.begin(), page.weights.end(), std::uint64_t{0});
    });
  }
  return total;
}

// Weights are divided by `unit` and rounded at random, alike from both ends, which keeps every
// cut's expected weight. An arc that is rounded to 0 is left out.
MetisGraph copy_arcs(const Adjacency& graph, std::uint64_t unit) {
  MetisGraph copy;
  Tally tally;
  std::vector<std::pair<NodeId, std::uint64_t>> list;
  const auto copy_page = [&](const Page& page) {
    for (std::size_t i = 0, at = 0; i < page.lengths.size(); ++i) {
      const NodeId vertex = page.first + i;
      tally.start(page.lengths[i]);
      for (const std::size_t end = at + page.lengths[i]; at < end; ++at) {
        tally.add(page.neighbors[at], page.weights.empty() ? 1 : page.weights[at]);
      }
      list.clear();
      tally.for_each([&](NodeId other, std::uint64_t sum) {
        const std::uint64_t key = make_key(std::min(vertex, other), std::max(vertex, other));
        const std::uint64_t raised = sum + scale_to(key, unit);
        if (raised >= unit) list.emplace_back(other, raised / unit);
      });
      std::ranges::sort(list);
      for (const auto& [other, weight] : list) {
        copy.neighbors.push_back(static_cast<idx_t>(other));
        copy.weights.push_back(static_cast<idx_t>(weight));
      }
      copy.offsets.push_back(checked_cast<idx_t>(copy.neighbors.size()));
    }
  };
  for (std::size_t index = 0; index < graph.pages(); ++index) graph.read(index, copy_page);
  return copy;
}

// Each vertex's loads side by side, without any kind that the graph has none of.
std::vector<idx_t> copy_loads(const Level& level) {
  std::vector<idx_t> copy;
  const auto totals = level.total.kinds;
  for (NodeId vertex = 0; vertex < level.loads.size(); ++vertex) {
    const Load load = level.loads[vertex];
    for (std::size_t kind = 0; kind < Load::kKinds; ++kind) {
      if (totals[kind] == 0) continue;
      const std::uint64_t unit = divide_up(totals[kind], kMetisLimit);
      copy.push_back(static_cast<idx_t>(divide_up(load.kinds[kind], unit)));
    }
  }
  return copy;
}

}  // namespace

Buffer<PartId> metis_cut(const Level& level, PartId parts, std::uint64_t most_arcs,
                         std::uint64_t seed) {
  const std::uint64_t most_weight = level.graph.arcs() > most_arcs ? most_arcs : kMetisLimit;
  MetisGraph graph = copy_arcs(level.graph, total_weight(level.graph) / most_weight + 1);
  auto vertices = checked_cast<idx_t>(level.graph.vertices());
  std::vector<idx_t> assignment(vertices);
  if (graph.neighbors.empty()) {
    for (idx_t vertex = 0; vertex < vertices; ++vertex) {
      assignment[vertex] = vertex % static_cast<idx_t>(parts);
    }
    return {assignment.begin(), assignment.end()};
  }

  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_SEED] = static_cast<idx_t>(make_key(seed) >> 33);
  // In thousandths: less than refinement allows, so that it has room to move vertices.
  options[METIS_OPTION_UFACTOR] = 20;
  std::vector<idx_t> loads = copy_loads(level);
  auto constraints = static_cast<idx_t>(loads.size() / vertices);
  auto part_count = static_cast<idx_t>(parts);
  idx_t cut = 0;
  const MutedOutput muted;
  const int status = METIS_PartGraphKway(
      &vertices, &constraints, graph.offsets.data(), graph.neighbors.data(), loads.data(), nullptr,
      graph.weights.data(), &part_count, nullptr, nullptr, options.data(), &cut, assignment.data());
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc{};
  // METIS catches SIGTERM for its own use, and then returns this too.
  if (status != METIS_OK) fail("METIS was stopped, or failed, with status {}.", status);
  return {assignment.begin(), assignment.end()};
}

}  // namespace farhop::partition
