#include "farhop/rma/parameters.hpp"

#include <boost/algorithm/string.hpp>

#include <algorithm>
#include <vector>

namespace farhop::rma {
namespace {

// A choice of components, such as "ucx,sm" or, for all but some, "^ucx,pt2pt".
class Components {
 public:
  explicit Components(const std::string& text) : excludes_{text.starts_with('^')} {
    boost::split(names_, boost::erase_all_copy(text.substr(excludes_ ? 1 : 0), " "),
                 boost::is_any_of(","));
    std::erase(names_, "");
  }

  bool asks_for(const std::string& name) const { return !excludes_ && lists(name); }
  bool bans(const std::string& name) const { return excludes_ && lists(name); }
  bool allows(const std::string& name) const { return names_.empty() || lists(name) != excludes_; }
  // The text of this choice without its ban on a component.
  std::string unbanning(const std::string& name) const {
    std::vector<std::string> rest = names_;
    std::erase(rest, name);
    return rest.empty() ? "" : "^" + boost::join(rest, ",");
  }

 private:
  bool lists(const std::string& name) const { return std::ranges::count(names_, name) != 0; }

  bool excludes_;
  std::vector<std::string> names_;
};

std::string value_in(const Parameters& parameters, const std::string& name) {
  return parameters.contains(name) ? parameters.at(name) : "";
}

bool messages_may_use_ucx(const Circumstances& given) {
  const Components pml{value_in(given.user.contains("pml") ? given.user : given.site, "pml")};
  return pml.asks_for("ucx") || (pml.allows("ucx") && given.has_rdma_device);
}

std::optional<std::string> one_sided_components(const Circumstances& given) {
  const bool over_ucx = messages_may_use_ucx(given);
  if (!given.site.contains("osc")) {
    // Over TCP, UCX is the slowest component, and in Open MPI 5 prints errors for each window.
    if (over_ucx || given.has_rdma_device) return std::nullopt;
    return "^ucx";
  }
  const std::string& chosen = given.site.at("osc");
  std::optional<std::string> with_pt2pt = allow_pt2pt(chosen);
  // pt2pt over UCX's messages hangs when a window is closed. UCX's own component outranks it.
  const Components components{with_pt2pt.value_or(chosen)};
  if (over_ucx && given.version[0] < 5 && components.bans("ucx"))
    return components.unbanning("ucx");
  return with_pt2pt;
}

}  // namespace

std::optional<std::string> allow_pt2pt(const std::string& components) {
  const Components chosen{components};
  if (!chosen.bans("pt2pt")) return std::nullopt;
  return chosen.unbanning("pt2pt");
}

Parameters parameters_to_set(const Circumstances& given) {
  // A rank that runs alone needs no daemon, and so no ssh on the host.
  Parameters wanted{{"ess_singleton_isolated", "1"}};
  // One host needs no TCP, and Open MPI 5 prints errors where it finds no interface for it.
  if (given.is_on_one_host) wanted["btl"] = "^tcp";
  std::erase_if(wanted, [&](const auto& named) { return given.site.contains(named.first); });

  if (const auto components = one_sided_components(given)) wanted["osc"] = *components;
  // MPI_Testsome's check of its arguments looks for each request's communicator. A window's request
  // has none (up to 5.0.5), and UCX leaves that of MPI_Imrecv unset (up to 5.0.9).
  if (given.version[0] == 5 && given.version < Version{5, 0, 10}) wanted["mpi_param_check"] = "0";
  std::erase_if(wanted, [&](const auto& named) { return given.user.contains(named.first); });
  return wanted;
}

}  // namespace farhop::rma
