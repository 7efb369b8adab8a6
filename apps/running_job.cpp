#include "running_job.hpp"

#include <boost/algorithm/string.hpp>

#include <set>

#include "farhop/core/fail.hpp"
#include "job_options.hpp"
#include "path_check.hpp"

namespace farhop::app {
namespace {

constexpr int kStopped = 75;  // EX_TEMPFAIL

// Hosts may differ in their cores, and in where they keep the same files.
const std::set<std::string> kPerRankOptions{"threads", "graph", "model", "config", "quiet"};

void summarize(const output::Report& report, std::string_view verb, const Notify& note) {
  using Figures = engine::RankFigures;
  const double seconds = report.slowest(&Figures::work_seconds);
  const std::set hosts(report.host_of_rank.begin(), report.host_of_rank.end());
  note(fmt::format(
      "{} {} in {} ({} seeds/s) with {} on {}; loading took {}", verb,
      counted(report.seeds, "seed"), format_seconds(seconds),
      with_commas(static_cast<std::uint64_t>(static_cast<double>(report.seeds) / seconds)),
      counted(report.ranks.size(), "rank"), counted(hosts.size(), "host"),
      format_seconds(report.slowest(&Figures::load_seconds))));
  if (hosts.size() > 1) {
    note(fmt::format("{} crossed between hosts, with {}",
                     format_bytes(report.sum(&Figures::remote_bytes)),
                     counted(report.sum(&Figures::remote_rows), "tensor row")));
  }
}

}  // namespace

void join_job(rma::Cluster& cluster, const Command& command, const Arguments& arguments) {
  std::vector<std::string> mine{"the command " + command.name};
  for (const auto& [name, text] : arguments.all()) {
    if (!kPerRankOptions.contains(name)) mine.push_back(fmt::format("--{} {}", name, text));
  }
  std::vector<std::string> first;
  boost::split(first, cluster.broadcast(boost::join(mine, std::string(1, '\0'))),
               [](char c) { return c == '\0'; });
  cluster.agree([&] {
    const auto differ = [&](const auto& some, const auto& others, int rank, int other_rank) {
      for (const std::string& setting : some) {
        if (std::ranges::count(others, setting) != 0) continue;
        reject("{} has {}, and {} does not. Start every rank with the same options.",
               cluster.name_of(rank), setting, cluster.name_of(other_rank));
      }
    };
    differ(mine, first, cluster.rank(), 0);
    differ(first, mine, 0, cluster.rank());
    cluster.set_timeout(arguments.number("timeout", 0.1, kLongestTimeout));
    if (command.writes_out) check_job_paths(arguments, cluster.rank(), cluster.size());
  });
}

int conclude(const Arguments& arguments, const rma::Cluster& cluster, const output::Report& report,
             std::string_view verb) {
  const Notify note = cluster.is_root() ? arguments.notes() : [](const std::string&) {};
  const std::string result = arguments.text_or_empty(arguments.has("out") ? "out" : "save-as");
  if (report.outcome == output::Outcome::kStopped) {
    note(!result.empty() ? "stopped, with the work saved. Add --resume to finish it." : "stopped.");
    return kStopped;
  }
  if (report.outcome == output::Outcome::kFoundDone) {
    note(fmt::format("{} is finished already, so --resume leaves it", result));
    return 0;
  }
  summarize(report, verb, note);
  if (arguments.has("out")) note(fmt::format("wrote {}", arguments.text("out")));
  if (const auto& accuracy = report.accuracy) {
    note(fmt::format("accuracy {:.4f} ({} of {})", accuracy->fraction(),
                     with_commas(accuracy->correct), counted(accuracy->labelled, "labelled seed")));
    if (accuracy->roc_auc) note(fmt::format("ROC AUC {:.4f}", *accuracy->roc_auc));
  }
  return 0;
}

}  // namespace farhop::app
