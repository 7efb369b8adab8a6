#include "farhop/engine/meeting.hpp"

#include "farhop/core/fail.hpp"

namespace farhop::engine {

void meet(rma::Cluster& cluster, const std::string& call) {
  const std::vector<std::string> calls = cluster.all_gather(call);
  for (int rank = 1; rank < cluster.size(); ++rank) {
    if (calls[rank] == calls.front()) continue;
    fail(
        "rank 0 has come to {}, but rank {} to {}. Every rank makes the collective calls, in the "
        "same order.",
        calls.front(), rank, calls[rank]);
  }
}

}  // namespace farhop::engine
