#include "farhop/rma/launch.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "farhop/core/text.hpp"
#include "farhop/rma/mpi.hpp"

namespace farhop::rma {
namespace {

// Slurm numbers its own steps, such as salloc's shell, from here on.
constexpr std::int64_t kFirstSpecialStep = 0xfffffff0;

std::optional<std::int64_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? std::nullopt : parse_integer_id(text);
}

// Such a shell has the variables of a step with many tasks, but is alone. The tasks of an srun that
// is typed there inherit SLURM_PTY_PORT, but not the terminal.
bool under_slurm_shell() {
  const bool has_terminal = isatty(STDIN_FILENO) != 0 || isatty(STDERR_FILENO) != 0;
  return number_in("SLURM_STEP_ID") >= kFirstSpecialStep ||
         (number_in("SLURM_PTY_PORT") && has_terminal);
}

Launch read_launch() {
  Launch found{.has_process_manager = number_in("PMIX_RANK") || number_in("PMI_RANK")};
  if (!number_in("OMPI_COMM_WORLD_SIZE") && under_slurm_shell()) return found;
  // The innermost launcher comes first: mpirun starts its own daemons through srun.
  constexpr std::array<std::array<const char*, 2>, 3> kVariables{
      {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMI_RANK", "PMI_SIZE"},
       {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}};
  for (const auto& [rank, size] : kVariables) {
    if (const auto count = number_in(size)) {
      found.rank = static_cast<int>(number_in(rank).value_or(0));
      found.size = static_cast<int>(*count);
      found.size_variable = size;
      return found;
    }
  }
  found.rank = static_cast<int>(number_in("PMIX_RANK").value_or(0));
  return found;
}

}  // namespace

const Launch& launch() {
  static const Launch kLaunch = read_launch();
  return kLaunch;
}

void require_one_world() {
  int size = 0;
  FARHOP_MPI(MPI_Comm_size, MPI_COMM_WORLD, &size);
  if (size > 1 || launch().size <= 1) return;
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  int length = 0;
  FARHOP_MPI(MPI_Get_processor_name, host.data(), &length);
  MPI_Finalize();
  throw SeparateWorlds{fmt::format(
      "the launcher started {0} processes ({1}), but MPI sees the one on {2} as rank 0 of 1, so "
      "each would do the whole job.\nUse srun --mpi=pmix, or the mpirun of the MPI that farhop was "
      "built with. If the runs are meant to be separate, unset {1}.",
      launch().size, launch().size_variable, host.data())};
}

}  // namespace farhop::rma
