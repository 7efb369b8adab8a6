#include "farhop/rma/start_limit.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "farhop/core/option_name.hpp"
#include "farhop/rma/launch.hpp"
#include "farhop/rma/mpi.hpp"

namespace farhop::rma {
namespace {

// Time is counted in ticks, not read from a clock, so a job that is suspended whole survives it.
constexpr double kTick = 0.25;
// Even a healthy start takes seconds, whatever the timeout.
constexpr double kGrace = 4;
// All ranks wait alike. So that one reports it, rank 0 goes first, and rank 1 if that is the one
// that is stuck.
constexpr double kGraceForEachRank = 2.5;

}  // namespace

StartLimit::StartLimit(double timeout)
    : timeout_{timeout},
      launcher_{launch().rank == 0 ? std::make_optional<LauncherWatch>() : std::nullopt},
      ticker_{Seconds{kTick}, [this] { look(); }} {}

void StartLimit::look() {
  waited_ += kTick;
  const double grace = kGrace + kGraceForEachRank * std::min(launch().rank, 2);
  if (waited_ < std::max(0.0, timeout_) + grace) return;
  print_failure(fmt::format(
      "rank {} has waited {} s for MPI to start, which needs every rank, so the job ends.\nLook "
      "for a stopped process, or a host that can't be reached. If the start is only slow, raise "
      "{}.",
      launch().rank, timeout_, flag_or_member("--timeout", "start_timeout")));
  if (!launcher_) launcher_.emplace();
  launcher_->start_countdown();
  _exit(1);
}

}  // namespace farhop::rma
