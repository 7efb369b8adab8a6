#include "farhop/rma/window.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "farhop/core/fail.hpp"
#include "farhop/rma/runtime.hpp"

namespace farhop::rma {
namespace {

constexpr std::uint64_t kLargestPut = 16 << 20;

// Open MPI's components sign their windows, as in "rdma window 3".
std::string component_of(MPI_Win window) {
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  FARHOP_MPI(MPI_Win_get_name, window, name.data(), &length);
  const std::string text = name.data();
  return text.empty() ? "unnamed" : text.substr(0, text.find(" window"));
}

void open_window(Runtime& runtime, Exposed& exposed) {
  // Empty windows have a history of faults. Every HostMemory has addresses to spare at its end.
  const auto bytes = std::max(exposed.own_slice.size(), sizeof(std::int64_t));
  const std::scoped_lock lock{mpi_mutex()};
  const int code = MPI_Win_create(exposed.own_slice.data(), static_cast<MPI_Aint>(bytes), 1,
                                  MPI_INFO_NULL, runtime.collectives, &exposed.window);
  if (code != MPI_SUCCESS) {
    exposed.window = MPI_WIN_NULL;
    const char* components = std::getenv("OMPI_MCA_osc");
    fail(
        "MPI cannot open a window between the hosts ({}; OMPI_MCA_osc is {}).\nRemove your own "
        "osc setting, or allow a component that suits the network. Over TCP, Open MPI 4 needs "
        "pt2pt, which refuses MPI_THREAD_MULTIPLE.",
        mpi_error_text(code), components == nullptr ? "not set" : components);
  }
  FARHOP_MPI(MPI_Win_set_errhandler, exposed.window, MPI_ERRORS_RETURN);
  FARHOP_MPI(MPI_Win_lock_all, MPI_MODE_NOCHECK, exposed.window);
  exposed.component = component_of(exposed.window);
}

}  // namespace

Window::Window(Cluster& cluster, std::span<const std::uint64_t> slice_bytes)
    : cluster_{&cluster}, slices_(cluster.size()) {
  std::uint64_t total = 0;
  std::uint64_t own_begin = 0;
  for (const int rank : cluster.host().ranks) {
    if (rank == cluster.rank()) own_begin = total;
    total += slice_bytes[rank];
  }
  const std::uint64_t own_bytes = slice_bytes[cluster.rank()];
  const HostMemory memory{cluster, total, own_begin, own_begin + own_bytes};
  std::byte* next = memory.data();
  for (const int rank : cluster.host().ranks) {
    slices_[rank] = next;
    next += slice_bytes[rank];
  }

  Runtime& runtime = cluster.runtime();
  {
    const std::scoped_lock lock{mpi_mutex()};
    index_ = static_cast<std::uint32_t>(runtime.windows.size());
    exposed_ = &runtime.windows.emplace_back(Exposed{memory, {slices_[cluster.rank()], own_bytes}});
  }
  if (cluster.hosts().size() > 1) cluster.agree([&] { open_window(runtime, *exposed_); });
}

void Window::write(int rank, std::uint64_t offset, std::span<const std::byte> bytes) const {
  if (cluster_->is_here(rank)) {
    std::ranges::copy(bytes, slices_[rank] + offset);
    return;
  }
  Runtime& runtime = cluster_->runtime();
  for (std::uint64_t done = 0; done < bytes.size(); done += kLargestPut) {
    const auto count = static_cast<int>(std::min(kLargestPut, bytes.size() - done));
    runtime.progress->nudge(rank);
    runtime.complete(rank, [&](MPI_Request* request) {
      FARHOP_MPI(MPI_Rput, bytes.data() + done, count, MPI_BYTE, rank,
                 static_cast<MPI_Aint>(offset + done), count, MPI_BYTE, exposed_->window, request);
    });
  }
  flush(rank);
}

void Window::flush(int rank) const {
  const std::scoped_lock lock{mpi_mutex()};
  const Watchdog::Calling calling{*cluster_->runtime().watchdog, rank};
  FARHOP_MPI(MPI_Win_flush, rank, exposed_->window);
}

std::int64_t Window::fetch_add(int rank, std::uint64_t offset, std::int64_t amount) const {
  // A processor's atomics and MPI's don't exclude each other, so a job uses one kind throughout.
  if (exposed_->window == MPI_WIN_NULL) {
    return std::atomic_ref{*reinterpret_cast<std::int64_t*>(slices_[rank] + offset)}.fetch_add(
        amount);
  }
  Runtime& runtime = cluster_->runtime();
  std::int64_t old = 0;
  runtime.complete(rank, [&](MPI_Request* request) {
    FARHOP_MPI(MPI_Rget_accumulate, &amount, 1, MPI_INT64_T, &old, 1, MPI_INT64_T, rank,
               static_cast<MPI_Aint>(offset), 1, MPI_INT64_T, MPI_SUM, exposed_->window, request);
  });
  return old;
}

}  // namespace farhop::rma
