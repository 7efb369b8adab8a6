#include "farhop/engine/ignored_columns.hpp"

#include <algorithm>
#include <map>

#include "farhop/core/fail.hpp"
#include "farhop/core/option_name.hpp"
#include "farhop/engine/carried_column.hpp"
#include "farhop/io/columns.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/source.hpp"
#include "farhop/io/time_list.hpp"

namespace farhop::engine {
namespace {

bool gives_times(const SeedOptions& options, const io::Path& table) {
  return options.has(kTimes) &&
         std::ranges::any_of(io::select_files(options.times), [&](const io::Selection& each) {
           std::error_code ignored;
           return std::filesystem::equivalent(each.path, table, ignored);
         });
}

std::string cure_for_times(const SeedOptions& options) {
  std::string cure =
      "To sample at each seed's time, give that file to " + seed_times_name() + " too";
  if (options.sampling.time.empty()) cure += ", with " + option_name("time");
  if (options.sampling.before) cure += ", in place of " + option_name("before");
  return cure + ".";
}

std::string cure_for_labels(const SeedOptions& options) {
  if (options.are_links)
    return "The labels of links are read from a column called edge_label, or else label.";
  return fmt::format(
      "The labels of nodes come from the shards' tensor y, which partition --labels makes. To keep "
      "this column beside the seeds, name it in {}.",
      flag_or_member("--seed-columns of sample or infer", "columns"));
}

}  // namespace

void doubt_ignored_columns(const SeedOptions& options, const io::Path& table,
                           const io::Fields& names) {
  std::map<std::size_t, std::string> cures;  // by column; the first that is given stays
  for (const std::string& name : options.shadowing) {
    if (const auto column = io::column_called(names, name)) {
      cures.emplace(
          *column,
          fmt::format("In --tensors, {} is the graph's tensor or the batch's own array. To write "
                      "the column, name it in --seed-columns instead, or rename it.",
                      name));
    }
  }
  if (const auto column = io::column_called(names, std::string{kInputId});
      column && std::ranges::count(options.carried, kInputId) != 0) {
    cures.emplace(*column,
                  "input_id is each seed's place in the list. To keep that column, rename it.");
  }
  if (const auto column = io::named_time_column(names); column && !gives_times(options, table)) {
    cures.emplace(*column, cure_for_times(options));
  }
  for (const char* name : {"label", "labels", "y", "class", "target"}) {
    const auto column = io::column_called(names, name);
    if (!column) continue;
    cures.emplace(*column, cure_for_labels(options));
    break;
  }
  for (const auto& [column, cure] : cures) {
    options.warn(
        fmt::format("{}: its column {} is ignored.\n{}", table, io::shown(names[column]), cure));
  }
}

}  // namespace farhop::engine
