#include "farhop/rma/version.hpp"

#include <array>

#include "farhop/rma/mpi.hpp"

namespace farhop::rma {

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  const std::scoped_lock lock{mpi_mutex()};
  FARHOP_MPI(MPI_Get_library_version, version.data(), &length);
  const std::string text = version.data();
  return text.substr(0, text.find_first_of(",\n"));
}

}  // namespace farhop::rma
