#include "farhop/rma/library.hpp"

#include <dlfcn.h>
#include <boost/algorithm/string.hpp>

#include <cstdlib>
#include <sstream>

#include "farhop/rma/mpi.hpp"

namespace farhop::rma {
namespace {

namespace fs = std::filesystem;

std::optional<Version> version_after(std::string_view name, const std::string& text) {
  if (!text.starts_with(name)) return std::nullopt;
  std::istringstream numbers{text.substr(name.size())};
  Version version{};
  for (int& number : version) (numbers >> number).ignore();
  return version;
}

fs::path loaded_file() {
  Dl_info found{};
  // Not MPI_Init, which a profiler may have replaced.
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &found);
  std::error_code unknown;
  return fs::canonical(found.dli_fname == nullptr ? "" : found.dli_fname, unknown);
}

fs::path site_settings_folder() {
  if (const char* moved = std::getenv("OPAL_SYSCONFDIR")) return moved;
  const fs::path library = loaded_file();
  fs::path beside = library.parent_path().parent_path() / "etc";
  std::error_code absent;
  if (fs::exists(beside / "openmpi-mca-params.conf", absent)) return beside;
  // A distribution's package keeps them apart from the library.
  if (fs::equivalent(library, FARHOP_MPI_LIBRARY, absent)) return FARHOP_MPI_SYSCONFDIR;
  return library.native().starts_with("/usr/lib") ? "/etc/openmpi" : beside;
}

}  // namespace

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
  int length = 0;
  const std::scoped_lock lock{mpi_mutex()};
  FARHOP_MPI(MPI_Get_library_version, version.data(), &length);
  const std::string text = version.data();
  return boost::replace_all_copy(text.substr(0, text.find_first_of(",\n")), "\t", " ");
}

std::optional<Version> open_mpi_version(const std::string& text) {
  return version_after("Open MPI v", text);
}

std::optional<Version> mpich_version(const std::string& text) {
  return version_after("MPICH Version:", text);
}

fs::path site_settings_file() { return site_settings_folder() / "openmpi-mca-params.conf"; }

}  // namespace farhop::rma
