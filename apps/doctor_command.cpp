#include <boost/algorithm/string.hpp>
#include <nlohmann/json.hpp>

#include "farhop/core/fail.hpp"
#include "farhop/job/doctor.hpp"
#include "farhop/parquet/reader.hpp"
#include "job_options.hpp"

namespace farhop::app {
namespace {

using Json = nlohmann::ordered_json;
using Cells = std::vector<std::string>;

void add_options(po::options_description& options) {
  options.add_options()("json", flag(), "Print JSON");
  options.add_options()("out", value("PATH"),
                        "A job's output, or its folder, in which to test file locks (default: .)");
  po::options_description of_a_run;
  add_run_options(of_a_run);
  for (const auto& option : of_a_run.options()) {
    const Cells shared{"threads", "store-ranks", "store-hosts", "gather", "timeout"};
    if (std::ranges::count(shared, option->long_name()) != 0) options.add(option);
  }
}

job::DoctorOptions doctor_options(const Arguments& arguments) {
  const job::RunOptions run =
      run_options(arguments, arguments.has("graph") ? arguments.text("graph") : "");
  return {.graph = run.graph.folder,
          .out = arguments.text_or_empty("out"),
          .threads = run.graph.threads,
          .holders = run.graph.holders,
          .gather = run.gather};
}

const char* name_of(job::GraphState state) {
  constexpr std::array kNames{"not given", "readable", "not needed", "unreadable", "another set"};
  return kNames.at(static_cast<std::size_t>(state));
}

const char* name_of(job::RemoteReads reads) {
  constexpr std::array kNames{"not tested", "no window", "failed", "right bytes"};
  return kNames.at(static_cast<std::size_t>(reads));
}

Json to_json(const rma::ReadSpeed& speed) {
  return {{"seconds", speed.seconds},
          {"seconds_after_pause", speed.seconds_after_pause},
          {"writable_seconds", speed.writable_seconds},
          {"bytes_per_second", speed.bytes_per_second}};
}

void print_json(const job::Findings& findings) {
  const bool has_window = !findings.component.empty();
  const auto arrow = parquet::arrow_version();
  Json json{{"farhop", FARHOP_VERSION},
            {"arrow", arrow ? Json(*arrow) : Json()},
            {"mpi", findings.mpi},
            {"component", has_window ? Json(findings.component) : Json()},
            {"gather", has_window ? Json(name_of(findings.gather)) : Json()},
            {"remote_reads", name_of(findings.remote_reads)},
            {"locks_hold", findings.locks_hold ? Json(*findings.locks_hold) : Json()},
            {"hosts", Json::array()},
            {"links", Json::array()},
            {"problems", findings.problems}};
  for (const job::HostFindings& host : findings.hosts) {
    json["hosts"].push_back({{"name", host.name},
                             {"ranks", host.ranks},
                             {"cores", host.cores},
                             {"cores_per_rank", host.cores_per_rank},
                             {"cores_left_idle", host.cores_left_idle},
                             {"rdma_devices", host.rdma_devices},
                             {"rdma_in_use", host.rdma_in_use},
                             {"memlock_bytes", host.memlock ? Json(*host.memlock) : Json()},
                             {"shm_free_bytes", host.shm_free},
                             {"shm_needed_bytes", host.shm_needed},
                             {"idle_cpu", host.idle_cpu},
                             {"graph", name_of(host.graph)}});
  }
  for (const rma::LinkSpeed& link : findings.links) {
    json["links"].push_back({{"reader", findings.hosts[link.reader].name},
                             {"owner", findings.hosts[link.owner].name},
                             {"idle", to_json(link.idle)},
                             {"busy", to_json(link.busy)}});
  }
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_aligned(const std::vector<Cells>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Cells& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}  ", row[i], widths[i]);
    fmt::print("{}\n", boost::trim_right_copy(line));
  }
  fmt::print("\n");
}

void print_job(const job::Findings& findings, int ranks) {
  const bool one_host = findings.hosts.size() == 1;
  std::string component = one_host ? "none: the ranks of one host share memory" : "none";
  if (!findings.component.empty()) {
    component = fmt::format("{}, with --gather {}", findings.component, name_of(findings.gather));
  }
  std::string locks = "not tested";
  if (findings.locks_hold) locks = *findings.locks_hold ? "hold" : "don't hold";
  const auto arrow = parquet::arrow_version();
  print_aligned(
      {{"farhop", FARHOP_VERSION},
       {"Parquet", arrow ? "read by Arrow " + *arrow : "not read: built without Arrow"},
       {"job", counted(ranks, "rank") + " on " + counted(findings.hosts.size(), "host")},
       {"MPI", findings.mpi},
       {"one-sided component", component},
       {"remote reads", std::string{name_of(findings.remote_reads)} +
                            (one_host ? ": run on two hosts for their latency and bandwidth" : "")},
       {"file locks", locks}});
}

void print_hosts(const job::Findings& findings) {
  std::vector<Cells> rows{{"host", "ranks", "cores", "binding", "RDMA", "memlock", "/dev/shm free",
                           "needed", "idle CPU", "graph"}};
  for (const job::HostFindings& host : findings.hosts) {
    const bool bound = host.cores_per_rank < host.cores;
    rows.push_back({host.name, std::to_string(host.ranks), std::to_string(host.cores),
                    bound ? counted(host.cores_per_rank, "core") + " a rank" : "none",
                    host.rdma_devices.empty() ? "none" : host.rdma_devices,
                    host.memlock ? format_bytes(*host.memlock) : "unlimited",
                    format_bytes(host.shm_free), format_bytes(host.shm_needed),
                    fmt::format("{:.1f}%", 100 * host.idle_cpu), name_of(host.graph)});
  }
  print_aligned(rows);
}

void print_links(const job::Findings& findings) {
  std::vector<Cells> rows{{"reader", "owner", "latency", "after a pause", "bandwidth"}};
  for (const rma::LinkSpeed& link : findings.links) {
    for (const auto& [state, speed] : {std::pair{"idle", link.idle}, {"busy", link.busy}}) {
      rows.push_back({findings.hosts[link.reader].name,
                      fmt::format("{}, {}", findings.hosts[link.owner].name, state),
                      fmt::format("{:.3f} ms", 1e3 * speed.seconds),
                      fmt::format("{:.3f} ms", 1e3 * speed.seconds_after_pause),
                      format_bytes(static_cast<std::uint64_t>(speed.bytes_per_second)) + "/s"});
    }
  }
  print_aligned(rows);
}

void print_table(const job::Findings& findings, int ranks) {
  print_job(findings, ranks);
  print_hosts(findings);
  if (!findings.links.empty()) print_links(findings);
  for (const std::string& problem : findings.problems) {
    fmt::print("problem  {}\n", boost::replace_all_copy(problem, "\n", "\n         "));
  }
  if (findings.problems.empty()) fmt::print("No problem found.\n");
}

int run(const Arguments& arguments, rma::Cluster& cluster) {
  const job::DoctorOptions options = cluster.agree_on([&] { return doctor_options(arguments); });
  cluster.agree([&, on_root = cluster.broadcast_value(options.graph.empty())] {
    if (options.graph.empty() != on_root) reject("give a graph to every rank, or to none.");
  });
  const job::Findings findings = job::examine(cluster, options);
  if (cluster.is_root()) {
    arguments.flag("json") ? print_json(findings) : print_table(findings, cluster.size());
    // The launcher may end this rank as soon as another has exited with a failure.
    std::fflush(stdout);
  }
  return findings.problems.empty() ? 0 : 1;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Check the hosts, MPI and the network, and say how to cure what is wrong",
          .usage = "[GRAPH] [options]",
          .example = "mpirun farhop doctor graph/",
          .takes_graph = true,
          .writes_out = false,
          .add_options = add_options,
          .run_on_ranks = run};
}

}  // namespace farhop::app
