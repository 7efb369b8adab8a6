// Which Open MPI parameters farhop sets, and why. docs/mpi.md lists them for users.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "farhop/rma/library.hpp"

namespace farhop::rma {

using Parameters = std::map<std::string, std::string>;

struct Circumstances {
  Version version{};
  Parameters site;  // in the site's file
  Parameters user;  // in the environment, or in a file of the user's
  bool has_rdma_device = false;
  bool is_on_one_host = false;
};

// Never names a parameter that the user chose. What the site chose is changed only where it would
// leave no window between hosts, or crash.
Parameters parameters_to_set(const Circumstances& given);

// A site's list of one-sided components with pt2pt, the only one that Open MPI 4 has for TCP, no
// longer excluded. Nothing if the list doesn't exclude it.
std::optional<std::string> allow_pt2pt(const std::string& components);

}  // namespace farhop::rma
