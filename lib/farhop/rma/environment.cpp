#include "farhop/rma/environment.hpp"

#include <boost/algorithm/string.hpp>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "farhop/rma/launch.hpp"

namespace farhop::rma {
namespace {

std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

std::optional<std::string> parameter_in(const std::string& file, const std::string& name) {
  std::optional<std::string> value;
  std::ifstream lines{file};
  for (std::string line; std::getline(lines, line);) {
    const std::size_t equals = line.find('=');
    if (equals != std::string::npos && boost::trim_copy(line.substr(0, equals)) == name) {
      value = boost::trim_copy(line.substr(equals + 1));
    }
  }
  return value;
}

bool user_chose(const std::string& name) {
  std::vector<std::string> files;
  boost::split(files,
               variable("HOME") + "/.openmpi/mca-params.conf," +
                   variable("OMPI_MCA_mca_base_param_files") + "," +
                   variable("OMPI_MCA_mca_base_envar_file_prefix"),
               boost::is_any_of(",:"));
  return std::getenv(("OMPI_MCA_" + name).c_str()) != nullptr ||
         std::ranges::any_of(files, [&](const auto& file) { return !!parameter_in(file, name); });
}

std::optional<std::string> site_choice(const std::string& name) {
  return parameter_in(FARHOP_MPI_SYSCONFDIR "/openmpi-mca-params.conf", name);
}

void set_unless_user_chose(const std::string& name, const std::string& value) {
  if (!user_chose(name)) setenv(("OMPI_MCA_" + name).c_str(), value.c_str(), 0);
}

void set_default(const std::string& name, const std::string& value) {
  if (!site_choice(name)) set_unless_user_chose(name, value);
}

}  // namespace

std::optional<std::string> allow_pt2pt(const std::string& components) {
  if (!components.starts_with('^')) return std::nullopt;
  std::vector<std::string> excluded;
  boost::split(excluded, boost::erase_all_copy(components.substr(1), " "), boost::is_any_of(","));
  if (std::erase(excluded, "pt2pt") == 0) return std::nullopt;
  return excluded.empty() ? "" : "^" + boost::join(excluded, ",");
}

std::vector<std::string> rdma_devices() {
  std::vector<std::string> names;
  // Slingshot's cards are the only ones in wide use that have no verbs driver.
  for (const char* folder : {"/sys/class/infiniband", "/sys/class/cxi"}) {
    std::error_code absent;
    for (const auto& device : std::filesystem::directory_iterator{folder, absent}) {
      names.push_back(device.path().filename());
    }
  }
  std::ranges::sort(names);
  return names;
}

void prepare_environment() {
  if (const auto chosen = site_choice("osc")) {
    if (const auto components = allow_pt2pt(*chosen)) set_unless_user_chose("osc", *components);
  } else if (rdma_devices().empty()) {
    // Over TCP, UCX is the slowest component, and in Open MPI 5 prints errors for each window.
    set_default("osc", "^ucx");
  }
  // Open MPI 4 dies if it sees a Slurm step that has no PMI, even in a run typed at a shell there.
  if (!launch().has_process_manager) unsetenv("SLURM_STEP_ID");
  // One host needs no TCP, and Open MPI 5 prints errors where it finds no interface for it.
  const std::string ranks = variable("OMPI_COMM_WORLD_SIZE");
  if (!ranks.empty() && ranks == variable("OMPI_COMM_WORLD_LOCAL_SIZE")) set_default("btl", "^tcp");
  // A rank that runs alone needs no daemon, and so no ssh on the host.
  set_default("ess_singleton_isolated", "1");
  // The progress thread does its own backing off, and must not yield while it holds the lock.
  set_default("mpi_yield_when_idle", "0");
}

}  // namespace farhop::rma
