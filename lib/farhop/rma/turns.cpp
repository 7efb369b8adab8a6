#include "farhop/rma/turns.hpp"

#include <thread>

#include "farhop/core/buffer.hpp"
#include "farhop/rma/runtime.hpp"

namespace farhop::rma {
namespace {

using namespace std::chrono_literals;

// An owner's count of the updates that have asked for a turn, and of those that are done. Each word
// counts adds in its low half and replaces in its high one, so one operation takes a ticket and
// reads the other kind's. The low half carries into the high one in both words alike.
struct Counts {
  std::uint64_t asked = 0;
  std::uint64_t done = 0;
};

std::uint64_t one(Update kind) { return kind == Update::kAdd ? 1 : std::uint64_t{1} << 32; }

// Whether all updates of the other kind that had asked before a ticket are done.
bool is_due(Update kind, std::uint64_t ticket, std::uint64_t done) {
  const int shift = kind == Update::kAdd ? 32 : 0;
  return static_cast<std::int32_t>((done >> shift) - (ticket >> shift)) >= 0;
}

// Returns each owner's counts as they were. All the operations travel together.
std::vector<Counts> add(const Window& window, std::span<const int> owners, Counts amounts) {
  Runtime& runtime = window.cluster().runtime();
  std::vector<Counts> before(owners.size());
  Completion completion;
  for (std::size_t i = 0; i < owners.size(); ++i) {
    const std::scoped_lock lock{mpi_mutex()};
    const Watchdog::Calling calling{*runtime.watchdog, owners[i]};
    MPI_Request request = MPI_REQUEST_NULL;
    runtime.progress->nudge(owners[i]);
    FARHOP_MPI(MPI_Rget_accumulate, &amounts, 2, MPI_UINT64_T, &before[i], 2, MPI_UINT64_T,
               owners[i], window.displacement(owners[i], 0), 2, MPI_UINT64_T, MPI_SUM,
               window.exposed().window, &request);
    runtime.progress->track(request, owners[i], completion);
    window.end_accumulation(owners[i]);
  }
  runtime.progress->wait(completion);
  return before;
}

}  // namespace

Turns::Turns(Cluster& cluster)
    : window_{cluster, std::vector<std::uint64_t>(cluster.size(), kCacheLine)} {}

void Turns::take(std::vector<int> owners, Update kind,
                 const std::function<void(std::span<const int>)>& act) const {
  // The processor's atomics, which a job on one host uses, mix freely.
  if (window_.exposed().window == MPI_WIN_NULL) return act(owners);
  std::vector<Counts> tickets = add(window_, owners, {.asked = one(kind)});
  while (true) {
    // A turn that has come is used at once. Holding it while waiting for another could deadlock.
    std::vector<int> due;
    std::size_t waiting = 0;
    for (std::size_t i = 0; i < owners.size(); ++i) {
      if (is_due(kind, tickets[i].asked, tickets[i].done)) {
        due.push_back(owners[i]);
      } else {
        owners[waiting] = owners[i];
        tickets[waiting++] = tickets[i];
      }
    }
    owners.resize(waiting);
    if (due.empty()) {
      std::this_thread::sleep_for(50us);
    } else {
      act(due);
      add(window_, due, {.done = one(kind)});
    }
    if (owners.empty()) return;
    const std::vector<Counts> now = add(window_, owners, {});
    for (std::size_t i = 0; i < owners.size(); ++i) tickets[i].done = now[i].done;
  }
}

}  // namespace farhop::rma
