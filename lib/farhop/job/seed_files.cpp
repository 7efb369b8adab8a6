#include "farhop/job/seed_files.hpp"

#include "farhop/core/fail.hpp"
#include "farhop/io/columns.hpp"
#include "farhop/io/field.hpp"
#include "farhop/io/link_list.hpp"
#include "farhop/io/node_list.hpp"
#include "farhop/io/source.hpp"
#include "farhop/io/time_list.hpp"
#include "farhop/sample/time_doubts.hpp"

namespace farhop::job {
namespace {

bool gives_times(const SeedOptions& options, const io::Path& table) {
  return options.has(kTimes) &&
         std::ranges::any_of(io::select_files(options.times), [&](const io::Selection& each) {
           std::error_code ignored;
           return std::filesystem::equivalent(each.path, table, ignored);
         });
}

void doubt_time_column(const SeedOptions& options, const io::Path& table, const io::Fields& names) {
  const auto column = io::named_time_column(names);
  if (!column || gives_times(options, table)) return;
  options.warn(
      fmt::format("{}: its column {} is ignored.\nTo sample at each seed's time, give that file to "
                  "--seed-times too{}.",
                  table, io::shown(names[*column]),
                  options.sampling.time.empty() ? ", with --time"
                  : options.sampling.before     ? ", in place of --before"
                                                : ""));
}

void doubt_label_column(const SeedOptions& options, const io::Path& table,
                        const io::Fields& names) {
  for (const char* name : {"label", "labels", "y", "class", "target"}) {
    const auto column = io::column_called(names, name);
    if (!column) continue;
    return options.warn(
        fmt::format("{}: its column {} is ignored.\n{}", table, io::shown(names[*column]),
                    options.are_links ? "The labels of links are read from a column called label."
                                      : "The labels of nodes come from the shards' tensor y, which "
                                        "partition --labels makes."));
  }
}

}  // namespace

void check_seed_times(const SeedOptions& seeds, const sample::Options& sampling,
                      const shard::Manifest& manifest) {
  const std::string of_edges = shard::tensor_array(shard::Domain::kEdges, sampling.time);
  if (sampling.before || seeds.has(kTimes) || !manifest.catalog.arrays.contains(of_edges)) return;
  reject(
      "the times in {} are of edges, so the seeds need one too.\nPass --before T for all, or "
      "--seed-times FILE with one for each.",
      sampling.time);
}

SeedSpool::SeedSpool(const store::Store& store, const SeedOptions& options)
    : size_{store.shards().manifest().nodes()} {
  io::NodeDirectory directory = store.ids().directory();
  directory.note = options.note;
  io::Fields told;  // a folder's files have the same columns
  const auto unread = [&](const io::Path& table, const io::Fields& names) {
    if (std::exchange(told, names) == names) return;
    doubt_time_column(options, table, names);
    doubt_label_column(options, table, names);
  };
  if (options.are_links) {
    bool has_labels = false;
    io::read_link_list(
        options.file, directory,
        [&](const io::Links& links) {
          if (options.sampling.negatives > 0 && std::ranges::count(links.labels, 0) != 0) {
            reject(
                "{} has links with the label 0, which --negatives would give its own too.\nLeave "
                "out --negatives, or count the labels from 1.",
                options.file);
          }
          append(kNodes, bytes_of(links.sources));
          append(kTargets, bytes_of(links.targets));
          append(kLabels, bytes_of(links.labels));
          has_labels |= std::ranges::any_of(links.labels, [](float label) { return label != 1; });
        },
        unread);
    if (has_labels && !options.uses_labels) {
      options.note(
          fmt::format("{}: its labels are ignored, as links are only scored", options.file));
    }
  } else if (options.has(kNodes)) {
    io::read_node_list(
        options.file, directory, [&](auto nodes) { append(kNodes, bytes_of(nodes)); }, unread);
  }
  if (options.has(kNodes)) size_ = rows_[kNodes];
  if (options.has(kTimes)) read_times(store, options);
  if (options.sampling.before_is_date)
    sample::doubt_dates(*store.find(options.sampling.time), options.warn);
}

void SeedSpool::read_times(const store::Store& store, const SeedOptions& options) {
  const store::Tensor& tensor = *store.find(options.sampling.time);
  std::vector<sample::Key> keys;
  bool has_dates = false;
  io::read_time_list(options.times, options.file, options.date_format, [&](io::GivenTime time) {
    has_dates |= time.is_date;
    keys.push_back(
        sample::time_key(tensor.row.dtype, time.value, options.sampling.strictly_before));
    if (keys.size() == io::kPieceIds) append(kTimes, bytes_of(std::exchange(keys, {})));
  });
  append(kTimes, bytes_of(keys));
  if (has_dates) sample::doubt_dates(tensor, options.warn);
  if (rows_[kTimes] == size_) return;
  reject("{} has {} for {}. Give one for each, in their order.", options.times,
         counted(rows_[kTimes], "time"), counted(size_, "seed"));
}

void SeedSpool::append(std::size_t column, std::span<const std::byte> rows) {
  std::optional<io::File>& file = files_[column];
  if (!file) file = io::File::temporary(std::filesystem::temp_directory_path());
  file->write_at(rows_[column] * kSeedColumnBytes[column], rows);
  rows_[column] += rows.size() / kSeedColumnBytes[column];
}

void SeedSpool::copy(std::size_t column, const store::Table& table) const {
  Buffer<std::byte> block;
  for (std::uint64_t first = 0; first < size_; first += io::kPieceIds) {
    block.resize(std::min(io::kPieceIds, size_ - first) * table.row_bytes());
    files_[column].value().read_at(first * table.row_bytes(), block);
    table.write(first, block);
  }
}

}  // namespace farhop::job
