#include "farhop/job/report.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <fstream>

#include "farhop/core/fail.hpp"
#include "farhop/io/publish.hpp"

namespace farhop::job {
namespace {

// Such as /dev/stdout, which must be written to and not replaced.
bool is_stream(const io::Path& path) {
  return std::filesystem::is_other(path) || std::filesystem::is_symlink(path);
}

}  // namespace

std::uint64_t Report::sum(std::uint64_t RankFigures::* figure) const {
  std::uint64_t total = 0;
  for (const RankFigures& rank : ranks) total += rank.*figure;
  return total;
}

double Report::slowest(double RankFigures::* figure) const {
  return std::ranges::max(ranks, {}, figure).*figure;
}

void check_report_path(const io::Path& path) {
  if (std::filesystem::is_directory(path)) reject("--report {} is a folder. Name a file.", path);
  if (!is_stream(path)) io::File::temporary(std::filesystem::absolute(path).parent_path());
}

void write_report(const Report& report, const io::Path& path) {
  nlohmann::ordered_json json{{"load_seconds", report.slowest(&RankFigures::load_seconds)},
                              {"work_seconds", report.slowest(&RankFigures::work_seconds)},
                              {"total_seconds", report.total_seconds},
                              {"seeds", report.seeds},
                              {"batches", report.sum(&RankFigures::batches)},
                              {"sampled_edges", report.sum(&RankFigures::sampled_edges)},
                              {"remote_rows", report.sum(&RankFigures::remote_rows)},
                              {"remote_bytes", report.sum(&RankFigures::remote_bytes)},
                              {"round_trips", report.sum(&RankFigures::round_trips)},
                              {"gather", report.gather},
                              {"finished", report.outcome != Outcome::kStopped}};
  if (report.accuracy) json["accuracy"] = report.accuracy->fraction();
  if (report.accuracy && report.accuracy->roc_auc) json["roc_auc"] = *report.accuracy->roc_auc;
  for (std::size_t rank = 0; rank < report.ranks.size(); ++rank) {
    const RankFigures& figures = report.ranks[rank];
    json["ranks"].push_back({{"host", report.host_of_rank[rank]},
                             {"threads", figures.threads},
                             {"batches", figures.batches},
                             {"work_seconds", figures.work_seconds},
                             {"remote_rows", figures.remote_rows},
                             {"cache_bytes", figures.cache_bytes},
                             {"peak_rss_bytes", figures.peak_rss_bytes}});
  }
  const std::string text = json.dump(2) + "\n";
  if (!is_stream(path)) return io::publish_text(path, text);
  if (!(std::ofstream{path} << text << std::flush)) io::fail_to_write(path);
}

}  // namespace farhop::job
