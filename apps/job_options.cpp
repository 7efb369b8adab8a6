#include "job_options.hpp"

#include <boost/algorithm/string.hpp>

#include <set>

#include "console.hpp"
#include "farhop/core/fail.hpp"

namespace farhop::app {
namespace {

constexpr std::int64_t kMostThreads = 1024;
constexpr std::int64_t kMostRanks = 1 << 24;
constexpr double kLongestTimeout = 1e7;
constexpr int kStopped = 75;  // EX_TEMPFAIL

// Hosts may differ in their cores, and in where they keep the same files.
const std::set<std::string> kPerRankOptions{"threads", "graph", "model", "config", "quiet"};

void summarize(const job::Report& report, std::string_view deed, const Notify& note) {
  using Figures = job::RankFigures;
  const double seconds = report.slowest(&Figures::work_seconds);
  const std::set hosts(report.host_of_rank.begin(), report.host_of_rank.end());
  note(fmt::format(
      "{} {} in {} ({} seeds/s) with {} on {}; loading took {}", deed,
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

void join_job(rma::Cluster& cluster, const std::string& command, const Arguments& arguments) {
  std::vector<std::string> mine{"the command " + command};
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
  });
}

void add_run_options(po::options_description& options) {
  auto add = options.add_options();
  add("threads", value("N"),
      "For each rank. Default: OMP_NUM_THREADS, or else its share of the cores");
  add("store-ranks", value("N"), "Only N ranks, taken in turn from the hosts, hold shards");
  add("store-hosts", value("N"), "Only the ranks of the first N hosts hold shards");
  add("cache", value("SIZE"),
      "Memory on each host for copies of the remote rows that sampling needs most, such as 2G; 0 "
      "turns it off. Default: as much as pays");
  add("gather", value("HOW", "auto"),
      "How rows come from other hosts: get (one-sided), owner (packed by its progress thread), or "
      "auto (whichever a probe finds faster)");
  add("timeout", value("SECONDS", "60"), "End the job when a rank has been silent this long");
  add("report", value("FILE"), "Write the run's figures there, as JSON");
}

job::RunOptions run_options(const Arguments& arguments) {
  return run_options(arguments, arguments.text("graph"));
}

job::RunOptions run_options(const Arguments& arguments, const io::Path& graph) {
  const auto count = [&](const char* name, std::int64_t most) {
    return arguments.has(name) ? static_cast<int>(arguments.integer(name, 1, most)) : 0;
  };
  const std::array<std::optional<rma::Gather>, 3> gathers{std::nullopt, rma::Gather::kGet,
                                                          rma::Gather::kOwner};
  return {.graph = graph,
          .threads = count("threads", kMostThreads),
          .holders = {count("store-ranks", kMostRanks), count("store-hosts", kMostRanks)},
          .gather = gathers[arguments.choice("gather", {"auto", "get", "owner"})],
          .cache_bytes =
              arguments.has("cache") ? std::optional{arguments.bytes("cache")} : std::nullopt,
          .report = arguments.text_or_empty("report"),
          .note = arguments.notes(),
          .advance = arguments.flag("quiet") ? nullptr : print_advance};
}

void add_output_options(po::options_description& options, const char* placeholder,
                        const char* help) {
  auto add = options.add_options();
  add("out", value(placeholder), help);
  add("overwrite", flag(), "Replace --out, once the new result is whole");
}

job::OutputOptions output_options(const Arguments& arguments, const io::Path& out) {
  if (arguments.has("report") &&
      std::filesystem::absolute(arguments.text("report")).lexically_normal() ==
          std::filesystem::absolute(out).lexically_normal()) {
    reject("--report and --out are both {}. Give each a name of its own.", out);
  }
  return {.path = out, .overwrite = arguments.flag("overwrite")};
}

void add_resume_options(po::options_description& options) {
  auto add = options.add_options();
  add("resume", flag(), "Finish the run that was stopped, if there was one; else start afresh");
  add("checkpoint-every", value("SECONDS", "300"), "How often finished work is saved for --resume");
}

job::OutputOptions resumable_output_options(const Arguments& arguments, const io::Path& out) {
  job::OutputOptions options = output_options(arguments, out);
  options.resume = arguments.flag("resume");
  options.checkpoint_seconds = arguments.number("checkpoint-every", 0, kLongestTimeout);
  return options;
}

void add_discard_option(po::options_description& options) {
  options.add_options()("discard", flag(), "Do all the work but write nothing, for measuring");
}

std::optional<job::OutputOptions> output_unless_discarded(const Arguments& arguments) {
  if (!arguments.flag("discard")) return resumable_output_options(arguments, arguments.text("out"));
  if (arguments.has("out")) reject("--discard writes nothing. Leave out either it or --out.");
  return std::nullopt;
}

void add_tensor_dir_option(po::options_description& options) {
  options.add_options()("tensor-dir", value("DIR"),
                        "Where saved tensors are. Default: the shard folder");
}

io::Path tensor_dir(const Arguments& arguments) { return arguments.text_or_empty("tensor-dir"); }

int conclude(const Arguments& arguments, const rma::Cluster& cluster, const job::Report& report,
             std::string_view deed) {
  const Notify note = cluster.is_root() ? arguments.notes() : [](const std::string&) {};
  const std::string result = arguments.text_or_empty(arguments.has("out") ? "out" : "save-as");
  if (report.outcome == job::Outcome::kStopped) {
    note(!result.empty() ? "stopped, with the work saved. Add --resume to finish it." : "stopped.");
    return kStopped;
  }
  if (report.outcome == job::Outcome::kFoundDone) {
    note(fmt::format("{} is finished already, so --resume leaves it", result));
    return 0;
  }
  summarize(report, deed, note);
  if (arguments.has("out")) note(fmt::format("wrote {}", arguments.text("out")));
  if (const auto& accuracy = report.accuracy) {
    note(fmt::format("accuracy {:.4f} ({} of {})", accuracy->fraction(),
                     with_commas(accuracy->correct), counted(accuracy->labelled, "labelled seed")));
  }
  return 0;
}

}  // namespace farhop::app
