// What must be settled before MPI starts.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace farhop::rma {

// Sets the Open MPI parameters without which windows fail between hosts. Whatever the user chose,
// in the environment or in a parameter file of their own, stays. So does whatever the site chose,
// except a ban on pt2pt.
void prepare_environment();

// This host's network cards that can do RDMA, such as mlx5_0.
std::vector<std::string> rdma_devices();

// A site's list of one-sided components with pt2pt, the only one that Open MPI 4 has for TCP, no
// longer excluded. Nothing if the list doesn't exclude it.
std::optional<std::string> allow_pt2pt(const std::string& components);

}  // namespace farhop::rma
