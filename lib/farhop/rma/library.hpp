// The MPI library that is loaded. Sites swap it under a binary, so it need not be the one that
// farhop was built with. All of this is known before MPI starts.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

namespace farhop::rma {

using Version = std::array<int, 3>;

// Such as "Open MPI v4.1.4".
std::string mpi_version();
// These give nothing if the text is another MPI's.
std::optional<Version> open_mpi_version(const std::string& text = mpi_version());
std::optional<Version> mpich_version(const std::string& text = mpi_version());
// Where the site keeps its settings for the loaded Open MPI. The file need not exist.
std::filesystem::path site_settings_file();

}  // namespace farhop::rma
