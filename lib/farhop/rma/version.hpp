#pragma once

#include <string>

namespace farhop::rma {

// Of the library that is loaded, such as "Open MPI v4.1.4".
std::string mpi_version();

}  // namespace farhop::rma
