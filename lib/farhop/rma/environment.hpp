// What must be settled before MPI starts.
#pragma once

#include <optional>
#include <string>

namespace farhop::rma {

// Sets the Open MPI parameters without which windows fail between hosts. Whatever the user chose,
// in the environment or in a parameter file of their own, stays.
void prepare_environment();

// This process's rank according to its launcher, without starting MPI. 0 if there is no launcher.
int launcher_rank();

// A site's list of one-sided components with pt2pt, the only one that Open MPI 4 has for TCP, no
// longer excluded. Nothing if the list doesn't exclude it.
std::optional<std::string> allow_pt2pt(const std::string& components);

}  // namespace farhop::rma
