#include "farhop/rma/environment.hpp"

#include <boost/algorithm/string.hpp>

#include <cstdlib>
#include <fstream>
#include <vector>

#include "farhop/core/text.hpp"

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

void set_default(const std::string& name, const std::string& value) {
  if (!user_chose(name)) setenv(("OMPI_MCA_" + name).c_str(), value.c_str(), 0);
}

}  // namespace

std::optional<std::string> allow_pt2pt(const std::string& components) {
  if (!components.starts_with('^')) return std::nullopt;
  std::vector<std::string> excluded;
  boost::split(excluded, boost::erase_all_copy(components.substr(1), " "), boost::is_any_of(","));
  if (std::erase(excluded, "pt2pt") == 0) return std::nullopt;
  return excluded.empty() ? "" : "^" + boost::join(excluded, ",");
}

int launcher_rank() {
  for (const char* name : {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (const auto rank = parse_integer_id(variable(name))) return static_cast<int>(*rank);
  }
  return 0;
}

void prepare_environment() {
  if (const auto components = allow_pt2pt(site_choice("osc").value_or(""))) {
    set_default("osc", *components);
  }
  // A rank that runs alone needs no daemon, and so no ssh on the host.
  set_default("ess_singleton_isolated", "1");
  // The progress thread does its own backing off, and must not yield while it holds the lock.
  set_default("mpi_yield_when_idle", "0");
}

}  // namespace farhop::rma
